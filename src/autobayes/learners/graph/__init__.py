"""The network that an inference plan assembles, its objective and its training."""
