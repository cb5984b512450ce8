"""Everything that runs users' code, always in a container."""
