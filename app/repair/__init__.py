"""Static rules that locate a fault, and rewrites that may cure it."""
