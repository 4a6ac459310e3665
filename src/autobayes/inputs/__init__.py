"""Reads what users bring: the data to fit on, and new data for a fitted model."""
