# Each subject is aligned on their own unlabelled data, so the scores are transductive.
datasets: [stress]
models: [core]
protocols: [cross_subject]
alignment: true
results_dir: results/aligned
