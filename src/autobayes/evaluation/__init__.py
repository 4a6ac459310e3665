"""Metrics, statistics and score files."""
