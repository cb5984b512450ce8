"""How long work reports its phases, and how it is told to stop."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from app.errors import Cancelled


@dataclass
class Progress:
    on_phase: Callable[[str, str], None] = lambda phase, detail: None
    """Called with a phase (`read`, `install`, `boot`, `drive`, `measure`, `judge`) and a line for a person."""
    stop: threading.Event = field(default_factory=threading.Event)
    deadline: float | None = None
    """On `time.monotonic()`."""

    def check(self) -> None:
        """Raise Cancelled if the work should end. Whatever waits calls this several times a second."""
        if self.stop.is_set():
            raise Cancelled(cause="The run was cancelled.", next_step="Start it again when you are ready.")
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise Cancelled(cause="The run passed its time limit.", next_step="Run it again with a longer timeout.")
