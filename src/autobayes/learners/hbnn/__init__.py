"""Hierarchical Bayesian neural networks for personalised classification (Joshi et al.)."""
