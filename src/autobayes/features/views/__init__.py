"""Views: fixed functions of one trial, and what is fitted on them without labels."""
