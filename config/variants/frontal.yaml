# A control for MI: the six channels next to the eyes, which give the class away.
datasets: [mi]
models: [core]
protocols: [paper]
baselines: [majority, logistic_regression, extra_trees, lda, tangent_space]
results_dir: results/frontal
data:
  mi:
    channels: [Fp1, Fp2, AF7, AF8, F7, F8]
