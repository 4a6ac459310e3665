"""A study's resolved settings, its members, and the stages that every caller runs."""
