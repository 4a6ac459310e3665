"""From raw files to trials and splits."""
