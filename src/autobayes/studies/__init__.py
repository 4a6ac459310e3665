"""The config, resolved against the data sets, graphs and baselines that exist."""
