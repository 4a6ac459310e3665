"""Successive halving over graphs and hyperparameters, on validation data alone."""
