# The motor band with Euclidean alignment, so the scores are transductive.
datasets: [mi]
models: [core]
protocols: [cross_subject]
baselines: [majority, logistic_regression, extra_trees, lda, tangent_space]
alignment: true
results_dir: results/motor_band_aligned
data:
  mi:
    band: [8, 30]
    sfreq: 80
