# All cores of this machine, and as many jobs at once as fit in its memory.
__use_yte__: true
__definitions__:
  - import psutil
cores: all
resources:
  mem_mb: ?int(0.9 * psutil.virtual_memory().total / 1e6)
