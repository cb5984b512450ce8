"""Learns how to use an app through its own routes."""
