# As `local`, for a machine with GPUs. Training jobs spread themselves over the visible ones.
__use_yte__: true
__definitions__:
  - import psutil
cores: all
resources:
  mem_mb: ?int(0.9 * psutil.virtual_memory().total / 1e6)
  # The training jobs at once, on all GPUs together.
  trainings: 4
