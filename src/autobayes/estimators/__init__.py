"""scikit-learn estimators over the same library as the workflow."""
