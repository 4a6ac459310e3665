# The eight models of `autobayes fit` on unseen subjects, and what calibration then gains.
datasets: [stress, mi]
models: [core]
protocols: [cross_subject]
results_dir: results/core
per_dataset:
  stress:
    calibration: {pool_per_class: 100, gap: 10, examples_per_class: [1, 2, 5, 10], repeats: 3}
  mi:
    calibration: {pool_per_class: 4, gap: 0, examples_per_class: [1, 2], repeats: 3}
