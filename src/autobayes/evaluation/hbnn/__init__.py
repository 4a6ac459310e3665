"""The three experiments of Figure 1 in the paper on hierarchical networks."""
