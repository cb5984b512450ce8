"""Measurements that take too long for the test suite. Run each as `python -m benchmarks.NAME`."""
