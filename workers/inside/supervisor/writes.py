"""Picks the SQLite write statements that are to fail.

The agents add a byte to one file for each, so its size counts them across processes. They fail those whose
position lies in the range that another file gives.
"""

import json
import os

TALLY = "/run/twinproof/writes"
FAILING = "/run/twinproof/failing-writes"
NEVER = 2**53


class Writes:
    def __init__(self) -> None:
        self._counted = 0

    def fail(self, nth: int | None, lasting: bool) -> int:
        """Returns how many were attempted since the previous call."""
        before, self._counted = self._counted, os.path.getsize(TALLY) if os.path.exists(TALLY) else 0
        first = self._counted + nth if nth else NEVER
        with open(f"{FAILING}.new", "w") as file:
            json.dump([first, NEVER if lasting else first], file)
        os.replace(f"{FAILING}.new", FAILING)
        return self._counted - before
