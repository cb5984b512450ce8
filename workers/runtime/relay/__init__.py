"""Answers the connections that an app makes from within its container."""
