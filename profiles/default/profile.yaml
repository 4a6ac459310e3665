# Snakemake applies this profile unless --workflow-profile names another.
keep-going: true
rerun-incomplete: true
scheduler: greedy
# The workflow takes locks of its own, which do not outlast a kill.
nolock: true
# All but `persistence`: only the main process may call a job finished, since only it records the
# job's settings. So a cluster job that outlives a killed run is done again.
shared-fs-usage:
  - input-output
  - software-deployment
  - software-deployment-cache
  - sources
  - source-cache
  - storage-local-copies
