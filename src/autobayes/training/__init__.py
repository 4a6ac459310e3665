"""The objective, the training loop and the training job."""
