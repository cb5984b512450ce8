"""Finds, in what a failed command printed, the line that says why and the place in the app that it names."""

import re

_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_FIRST_COUNTS = re.compile(
    r"(?m)^.*\berror TS\d+: .+|^Module not found: .+|^.*\bERR_PNPM_\w+.+|^npm error (?!code |A complete log)\S.+"
    r"|^\s*[x×] (?!Build failed)\S.+|^Parsing ecmascript source code failed|^\[[A-Z_]{8,}\] \S.+"
)
_RESOLVER = re.compile(r"(?s)No solution found when resolving.*?(Because .+?)(?:, we can conclude|\n\n|\Z)")
_EXCEPTION = re.compile(r"(?m)^(?:[\w.]*(?:Error|Exception|Violation|Configured)\b[^:\n]{0,60}|error):\s+.+")
_COMPLAINT = re.compile(r"(?im)^.*\b(?:failed|error)\b[^:\n]{0,30}: +\S.+")
_PYTHON_FRAME = re.compile(r'File "/app/([^"]+)", line (\d+)')
_SCRIPT_FRAME = re.compile(
    r"(?m)(?:/app/|^\./)((?:(?!node_modules/)[\w@\[\]+.-]+/|\([\w-]+\)/)*"
    r"[\w@\[\]+.-]+\.[cm]?[jt]sx?):(\d+)"
)


def without_colours(output: str) -> str:
    return _COLOURS.sub("", output)


def gist(output: str) -> str:
    """Such as `: KeyError: 'a' (main.py:3)`, to end a sentence with. Empty if no line stands out."""
    text = "\n".join(line[:400] for line in without_colours(output).splitlines())
    said = _RESOLVER.findall(text) or _FIRST_COUNTS.findall(text)
    said = said[:1] or _EXCEPTION.findall(text)[-1:] or _COMPLAINT.findall(text)[-1:]
    if not said:
        return ""
    frames = _PYTHON_FRAME.findall(text)[-1:] or _SCRIPT_FRAME.findall(text)[:1]
    place = "".join(f" ({file}:{line})" for file, line in frames if file not in said[0])
    return f": {' '.join(said[0].split())[:200].rstrip('.?')}{place}"
