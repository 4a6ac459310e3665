"""Controls: cheap learners on the same folds, which see only something that should not matter."""
