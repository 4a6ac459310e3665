"""Baselines, metrics, statistics and score files."""
