"""Simple classifiers on the same splits as the graph models, each tuned on held-out data."""
