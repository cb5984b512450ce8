"""Sandboxes, jobs, traces and receipts."""
