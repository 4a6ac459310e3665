"""Adapts a fitted ensemble to one person, with labels or without. It needs no torch."""
