"""Drives an app, measures its effects and judges a diff."""
