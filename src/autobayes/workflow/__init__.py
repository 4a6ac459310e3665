"""What the Snakefile needs. Cluster jobs parse it again, so no torch, MNE or scikit-learn here."""
