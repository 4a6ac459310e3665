# The papers' own recipes. Run with: snakemake --cores 8 --configfile config/variants/paper_preset.yaml
preset: paper
results_dir: results/paper_preset
datasets: [stress, msrc12]
per_dataset:
  msrc12:
    hbnn:
      experiments: [comparison]
      splits: 1
