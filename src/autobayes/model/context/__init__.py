"""Context: what a trial's neighbours in time add to its own posterior."""
