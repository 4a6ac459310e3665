# Successive halving over the same graphs and their hyperparameters, for the price of 12 trainings.
datasets: [stress]
models: [all]
search: {budget: 12}
results_dir: results/search
