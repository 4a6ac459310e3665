# A control for MI: the motor rhythms alone, without the slow waves of eye movements.
datasets: [mi]
models: [core]
protocols: [paper]
baselines: [majority, logistic_regression, extra_trees, lda, tangent_space]
results_dir: results/motor_band
data:
  mi:
    band: [8, 30]
    sfreq: 80
