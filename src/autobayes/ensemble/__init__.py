"""Stacking and other ways to combine posteriors."""
