# Snakemake applies this profile unless --workflow-profile names another.
keep-going: true
rerun-incomplete: true
scheduler: greedy
