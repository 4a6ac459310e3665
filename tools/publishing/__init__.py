"""Copies results into ``docs/results/``, and writes the tables of the docs from the copies."""
