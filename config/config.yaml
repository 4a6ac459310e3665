preset: fast
