"""One module per command, named after it, with a click command called `command`.

`twinproof --help` imports them all, so each imports whatever is slow inside its function.
"""
