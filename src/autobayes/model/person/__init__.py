"""The model of a person, which adapts a fitted blend with labels or without. It needs no torch."""
