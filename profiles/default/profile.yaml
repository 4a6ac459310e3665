# Snakemake applies this profile unless --workflow-profile names another.
keep-going: true
rerun-incomplete: true
scheduler: greedy
# The workflow takes locks of its own, which do not outlast a kill.
nolock: true
