"""Reads source without running it."""
