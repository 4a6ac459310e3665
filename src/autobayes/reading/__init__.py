"""Users' files, as recordings and trials."""
