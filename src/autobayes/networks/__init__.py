"""Encoders, decoders and heads, and the one network that an inference plan assembles."""
