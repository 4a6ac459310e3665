# For machines without Python 3.11: `conda env create --file environment.yaml`, in a clone.
# Snakemake and its plugins are not on conda-forge, so pip adds the tested versions of all packages.
# It lists no `nodefaults`, which conda 26.7 tries to fetch as a channel, and so fails behind a mirror.
name: autobayes
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[cluster]
