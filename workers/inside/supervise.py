"""The container's entry point."""

import os
import sys

if __name__ == "__main__":
    sys.path.insert(0, os.path.dirname(__file__))
    __import__("supervisor.main").main.main()
