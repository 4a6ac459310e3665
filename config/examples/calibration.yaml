# What calibration gains on unseen subjects. It adds to the main results, and has no folder of its own.
datasets: [stress, mi]
models: [core]
protocols: [cross_subject]
per_dataset:
  stress:
    calibration: {pool_per_class: 100, gap: 10, examples_per_class: [1, 2, 5, 10], repeats: 3}
  mi:
    calibration: {pool_per_class: 4, gap: 0, examples_per_class: [1, 2], repeats: 3}
