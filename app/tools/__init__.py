"""The operations that users call, each defined once."""
