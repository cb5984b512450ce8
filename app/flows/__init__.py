"""Workflows and scenarios, kept as data in specs/ and run against a twin."""
