"""The typed config: one module of settings per stage, so that a job depends on its own alone."""
