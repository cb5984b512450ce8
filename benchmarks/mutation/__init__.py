"""Makes bad fixes from good ones, and harmless variants of them."""
