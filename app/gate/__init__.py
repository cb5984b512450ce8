"""The merge gate: two trees from git, what changed between their measurements, and the ways to report it."""
