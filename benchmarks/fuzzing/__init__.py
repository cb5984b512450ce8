"""What `python -m benchmarks.fuzz` and the seeded tests in tests/parsers share."""
