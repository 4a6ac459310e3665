"""Where results go, as patterns of Snakemake's wildcards. Each stage names its own files."""

DATASET = "{root}/{dataset}"
PROTOCOL = DATASET + "/{protocol}"
FOLD = PROTOCOL + "/repeat{repeat}/fold{fold}"
HBNN = DATASET + "/hbnn"
# The final model is one more fold, which the usual rules make under this name of a protocol.
FINAL_PROTOCOL = "final"

LOGS = "{root}/logs/{dataset}"
FOLD_LOGS = LOGS + "/{protocol}/repeat{repeat}/fold{fold}"
