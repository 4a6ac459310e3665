# For machines without Python 3.11: `conda env create --file environment.yaml`, in a clone.
# Snakemake and its plugins are not on conda-forge, so pip adds the tested versions of all packages.
name: autobayes
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[cluster]
