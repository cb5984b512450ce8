"""Differences between the trees, coverage of the diff, and the verdict."""
