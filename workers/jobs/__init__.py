"""The bodies of jobs."""
