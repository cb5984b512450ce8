"""What every twin is made of, whatever its provider."""
