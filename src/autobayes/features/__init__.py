"""Fixed functions of trials, and alignment."""
