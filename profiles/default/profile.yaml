# Snakemake applies this profile unless --workflow-profile names another.
keep-going: true
rerun-incomplete: true
scheduler: greedy
logger: autobayes
# The workflow takes locks of its own, which do not outlast a kill.
nolock: true
# Settings and code are tracked by the receipts beside the results, which a copied folder keeps.
rerun-triggers: mtime
