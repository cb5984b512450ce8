"""Turns two observations of an app into comparable effects."""
