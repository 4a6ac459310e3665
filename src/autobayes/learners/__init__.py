"""All that is fitted on trials and gives probabilities."""
