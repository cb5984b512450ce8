"""One JSON object a line, on stderr."""

import json
import logging
import re
from contextvars import ContextVar
from datetime import UTC, datetime

from app.runs.redact import Redactor

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_STANDARD = frozenset(vars(logging.makeLogRecord({}))) | {"message", "color_message", "data"}
# These ids are as good as a link, so a log keeps only enough of one to find it in the database.
_CAPABILITY = re.compile(r"\b((?:sbx|run|job|spec)_[0-9a-f]{8})[0-9a-f-]{20,}")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "request_id": request_id.get(),
            "exception": self.formatException(record.exc_info) if record.exc_info else None,
            **{name: value for name, value in vars(record).items() if name not in _STANDARD},
        }
        line = json.dumps(
            Redactor().data({name: value for name, value in entry.items() if value is not None}), default=repr
        )
        return _CAPABILITY.sub(r"\1", line)


def configure(*, verbose: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in ("app", "workers"):
        logging.getLogger(name).setLevel(logging.INFO if verbose else logging.WARNING)
