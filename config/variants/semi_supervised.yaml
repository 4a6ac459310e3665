# Appendix A.4: S-first and Z-first models, with the subjects of most training trials hidden.
datasets: [stress]
models: [Ds, Dz, Es, Ez]
semi_supervised: [0.1, 0]
baselines: [majority]
results_dir: results/semi_supervised
