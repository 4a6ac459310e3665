"""A module per file format. Each gives a ``Recording``."""
