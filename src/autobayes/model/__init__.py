"""The blend, the calibration head, and the model that joins them with its members."""
