# As `local`, for a machine with GPUs. Training jobs spread themselves over the visible ones.
cores: all
resources:
  # The jobs that train a network at once, on all GPUs together.
  trainings: 4
