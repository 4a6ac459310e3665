import os

# Test processes run side by side, and the networks here are too small to gain from threads.
for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"

# Most tests read Snakemake's own account of its jobs.
os.environ["AUTOBAYES_CONSOLE"] = "snakemake"
