"""A linear head on each view."""
