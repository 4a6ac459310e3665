# Any other scheduler. Add its submit command as docs/clusters.md shows.
executor: cluster-generic
jobs: 100
# The most cores that one job or group asks for.
cores: 2
retries: 2
latency-wait: 60

# Short jobs share a submission. A group never spans data sets, so one's failure spares the others.
groups:
  preprocess: read_{dataset}
  merge: prepare_{dataset}
  align: prepare_{dataset}
  split: prepare_{dataset}
  views: prepare_{dataset}
  combine: combine_{dataset}_{protocol}_{repeat}_{fold}
  score: score_{dataset}
  predictions: score_{dataset}
  importance: score_{dataset}
  context: score_{dataset}
  live: score_{dataset}
  controls: score_{dataset}
  verdict: score_{dataset}
  physiology: score_{dataset}
  adaptation_curves: score_{dataset}
  dataset_tables: score_{dataset}
  hbnn_scores: summarise_{dataset}
  hbnn_log_likelihood: summarise_{dataset}
  hbnn_personalization_scores: summarise_{dataset}
  hbnn_figure: summarise_{dataset}
  tables: report
  new_people_table: report
  html_report: report
group-components:
  read_{dataset}: 16
  combine_{dataset}_{protocol}_{repeat}_{fold}: 5
  summarise_{dataset}: 3
  report: 2
