"""What the benchmarks share: their data, their clock, their peers and their tables."""
