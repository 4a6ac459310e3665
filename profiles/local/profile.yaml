# All cores of this machine. Any local run starts only as many jobs as fit in its memory.
cores: all
