"""Views: the ways from a trial to its features, and what is fitted on them."""
