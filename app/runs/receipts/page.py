import base64
import hashlib
import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from app import __version__
from app.proof.report import Check, LineRecord, Measurement, Report
from app.runs import records
from app.runs.receipts import sealed
from app.runs.records import Run
from app.runs.verdicts import wording
from app.storage.backend import Backend
from app.storage.files import write_durably

TEMPLATES = Path(__file__).with_name("templates")
STYLE = (TEMPLATES / "base.css").read_text("utf-8") + (TEMPLATES / "receipt.css").read_text("utf-8")
_STYLE_HASH = base64.b64encode(hashlib.sha256(STYLE.encode()).digest()).decode()
CONTENT_SECURITY_POLICY = (
    f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; img-src data:; base-uri 'none'; form-action 'self'"
)
_UNITS = ((86_400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))
_COMPILED = "compiled"
_LONGEST_BODY = 6000
_LONGEST_DIFF = 2000


def render(run: Run, evidence: dict[str, Any] | None, *, full: bool = True, **page: Any) -> str:
    """`full` adds the diff and the app's output. A served page passes `home`, and `csrf` for the owner's forms."""
    return _render(_environment, run, evidence, full, page)


def _render(templates: Environment, run: Run, evidence: dict[str, Any] | None, full: bool, page: dict[str, Any]) -> str:
    values: dict[str, Any] = {"home": None, "csrf": None, "local": False, "sandbox": None, "notice": None}
    values |= {"reported": []} | (evidence or {}) | page
    if evidence and run.kind in ("proof", "check"):
        values["report"] = Report.model_validate(evidence["report"])
    template = templates.get_template(f"{run.kind if evidence else 'archived'}.html")
    return template.render(values, run=run, full=full, style=Markup(STYLE), policy=CONTENT_SECURITY_POLICY)


def write_file(backend: Backend, run: Run, evidence: dict[str, Any]) -> Path:
    path = records.receipt_file(backend, run.id)
    (backend.settings.home / _COMPILED).mkdir(exist_ok=True)
    page = _render(backend.part(_precompiled), run, evidence, True, {})
    write_durably(path, sealed.seal_page(backend, run, evidence, page))
    return path


def _precompiled(backend: Backend) -> Environment:
    """Compiling the templates takes a tenth of a second, which every command that writes a receipt would pay."""
    folder = backend.settings.home / _COMPILED
    return _environment.overlay(bytecode_cache=FileSystemBytecodeCache(str(folder), f"{__version__}-%s"))


def badge(run: Run) -> str:
    return _environment.get_template("badge.svg").render(run=run)


def environment(*folders: Path) -> Environment:
    """Templates that escape everything, with the receipts' filters and macros."""
    made = Environment(
        loader=FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.filters |= {"when": _when, "duration": duration, "pretty": _pretty, "diff_lines": _diff_lines}
    made.filters |= {"span": span, "prose": _prose}
    made.globals |= {"wording": wording, "shown_check": _shown_check, "measured_by": sealed.measured_by}
    return made


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


def span(seconds: float) -> str:
    """A stretch of a sandbox's time."""
    size, unit = next(each for each in _UNITS if seconds >= each[0] or each[0] == 1)
    count = round(seconds / size)
    return f"{count:,} {unit}{'s' * (count != 1)}"


def _when(moment: float, *, exact: bool = False) -> str:
    time = datetime.fromtimestamp(moment, UTC)
    return f"{time.day} {time:%b %Y, %H:%M}{f':{time:%S}' * exact} UTC"


def _prose(text: str) -> Markup:
    """Messages mark code with backticks, for terminals and agents."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


def _pretty(body: Any, longest: int = _LONGEST_BODY) -> str:
    try:
        text = json.dumps(json.loads(body) if isinstance(body, str) else body, indent=2, ensure_ascii=False)
        text = text.encode("utf-8", "replace").decode()
    except (ValueError, RecursionError):
        text = str(body)
    left_out = len(text) - longest
    return text if left_out <= 0 else f"{text[:longest]}\n… {left_out:,} more characters"


def _diff_lines(diff: str, measured: Sequence[LineRecord] = ()) -> list[tuple[str, str, str]]:
    """Each line's kind, its text, and whether a history ran it."""
    lines = diff.rstrip("\n").split("\n")
    kinds = (("diff ", "file"), ("--- ", "file"), ("+++ ", "file"), ("@@", "hunk"), ("+", "add"), ("-", "cut"))
    states = {(each.side, each.file, each.line): each.state for each in measured}
    shown, file, numbers = [], "", {"before": 0, "after": 0}
    for line in (each.rstrip("\r") for each in lines[:_LONGEST_DIFF]):
        kind = next((kind for mark, kind in kinds if line.startswith(mark)), "same")
        if kind == "file" and (named := re.match(r"(?:---|\+\+\+) (?!/dev/null)(?:[ab]/)?([^\t]+)", line)):
            file = named[1]
        elif hunk := re.match(r"@@ -(\d{1,9})\S* \+(\d{1,9})", line):
            numbers = {"before": int(hunk[1]), "after": int(hunk[2])}
        sides = {"add": ["after"], "cut": ["before"], "same": ["before", "after"]}.get(kind, [])
        shown.append((kind, line, states.get((sides[0], file, numbers[sides[0]]), "") if len(sides) == 1 else ""))  # type: ignore[arg-type]
        numbers |= {side: numbers[side] + 1 for side in sides}
    if len(lines) > _LONGEST_DIFF:
        shown.append(("hunk", f"… {len(lines) - _LONGEST_DIFF:,} more lines", ""))
    return shown


def _shown_check(measurement: Measurement, key: str | None) -> Check | None:
    if key is None:
        return next(iter(measurement.checks), None)
    return next((check for check in measurement.checks if check.key == key), None)


_environment = environment()
