"""Generative graphs, Bayes-Ball and inference plans. Nothing here imports torch."""
