"""Where results go, as patterns of Snakemake's wildcards."""

DATASET = "{root}/{dataset}"
MANIFEST = DATASET + "/raw.json"
PART = DATASET + "/parts/{part}"
TRIALS = DATASET + "/trials"
ALIGNED = DATASET + "/aligned"
VIEWS = DATASET + "/views/views.json"
# The final model is one more fold, which the usual rules make under this name of a protocol.
FINAL_PROTOCOL = "final"
FINAL = f"{DATASET}/{FINAL_PROTOCOL}"
FINAL_FOLD = FINAL + "/repeat0/fold0"
FINAL_MODEL = FINAL + "/model/model.json"
HBNN = DATASET + "/hbnn"
COMPARISON = HBNN + "/comparison/split{split}.json"
REPARAMETERIZATION = HBNN + "/reparameterization/split{split}.json"
PERSONALIZATION = HBNN + "/personalization/fold{fold}.json"
PROTOCOL = DATASET + "/{protocol}"
VERDICT = PROTOCOL + "/verdict.json"
CANDIDATES = PROTOCOL + "/candidates.json"
SPLITS = PROTOCOL + "/repeat{repeat}/splits.npz"
FOLD = PROTOCOL + "/repeat{repeat}/fold{fold}"
POSTERIORS = FOLD + "/{model}/posteriors.npz"
ADAPTATION = FOLD + "/adaptation.json"
RUNG_JOB = FOLD + "/search/rung{rung}/job{job}"
REPORT = "{root}/report.html"
NEW_PEOPLE = [f"{{root}}/tables/new_people.{form}" for form in ("csv", "md", "tex")]

LOGS = "{root}/logs/{dataset}"
FOLD_LOGS = LOGS + "/{protocol}/repeat{repeat}/fold{fold}"

# Each experiment on hierarchical networks has a score file and a figure of this stem.
HBNN_STEMS = {
    "comparison": "scores",
    "reparameterization": "log_likelihood",
    "personalization": "personalization",
}


def trial_files(folder: str) -> list[str]:
    """Return the files of stored trials."""
    return [f"{folder}/{name}" for name in ("x.npy", "index.npz", "trials.json")]


def table_files(folder: str) -> list[str]:
    """Return the paper's three tables, in each format."""
    return [f"{folder}/tables/table{n}.{form}" for n in (1, 2, 4) for form in ("csv", "md", "tex")]
