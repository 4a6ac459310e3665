"""The published data sets, a module each, and their downloads."""
