"""What watches a model's input: bad signals, dead channels, a turned ring, unfamiliar trials."""
