# Algorithm 1 in full: every plan with one nuisance and one latent, and the paper's 37.
datasets: [stress]
models: [all]
protocols: [paper, cross_subject]
results_dir: results/all_graphs
