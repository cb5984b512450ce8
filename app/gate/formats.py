"""A check's result as Markdown, JUnit and SARIF. What came from the app or the diff stays text in each."""

import json
import re
from urllib.parse import quote
from xml.etree import ElementTree

from pydantic import computed_field

from app.gate.decision import FAILING, HEADINGS, Decision, Item

_TITLES = {"no_regression": "nothing got worse", "regressed": "this change needs a look", "unproven": "unproven"}
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_LEVELS = {"newly_broken": "error", "changed": "error", "accepted": "note", "minor": "note", "still_broken": "warning"}
_MOST_ITEMS = 10
_LONGEST_DIFF = 8000


class CheckResult(Decision):
    """What `twinproof check --json` prints."""

    base: str
    """The commit that the change was compared with."""
    files: list[str]
    folder: str = ""
    """The app's, from the repository's root."""
    not_checked: list[str]
    receipt_url: str
    run_id: str
    seed: int
    engine: str
    seconds: float

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return self.verdict == "no_regression"


def markdown(result: CheckResult, diff: str = "", receipt_note: str = "") -> str:
    """Within GitHub's limit for a comment."""
    lines = [f"### Twinproof: {_TITLES[result.verdict]}", "", _code(result.reason), ""]
    lines += [f"Next: {_code(result.next_step)}", ""] if result.next_step else []
    for status, heading in HEADINGS.items():
        if status == "held" and (items := result.having(status)):
            lines += [f"{len(items)} other laws held.", ""]
        elif items := result.having(status):
            lines += [f"**{heading}**", "", *map(_bullet, items[:_MOST_ITEMS])]
            lines += [f"- and {len(items) - _MOST_ITEMS} more", ""] if len(items) > _MOST_ITEMS else [""]
    if result.not_checked:
        gaps = (f"- {_code(gap)}" for gap in result.not_checked[:_MOST_ITEMS])
        lines += ["<details><summary>Not checked</summary>", "", *gaps, "", "</details>", ""]
    if diff.strip():
        shown = re.sub("`{4,}", "```", diff[:_LONGEST_DIFF]).rstrip() + ("\n…" if len(diff) > _LONGEST_DIFF else "")
        lines += ["<details><summary>The diff</summary>", "", "````diff", shown, "````", "", "</details>", ""]
    if result.receipt_url.startswith(("http://", "https://")):
        receipt_note = f"[Receipt]({quote(result.receipt_url, ':/?=&%')}), measured on the machine that ran this check."
    return "\n".join([*lines, f"{receipt_note or _code(result.receipt_url)} Base `{result.base[:12]}`.", ""])


def _bullet(item: Item) -> str:
    where = f" at {_code(item.lines[0])}" if item.lines else ""
    handle = f" (id {_code(item.id)})" if item.id and item.status in ("changed", "accepted", "still_broken") else ""
    return f"- {_code(item.title, 300)}{where}{handle}" + (f"  \n  {_code(item.detail)}" if item.detail else "")


def _code(text: str, longest: int = 500) -> str:
    """GitHub reads no markup, mention or issue link inside a code span."""
    return "`" + (" ".join(text.replace("`", "'").split())[:longest] or " ") + "`"


def junit(result: CheckResult) -> str:
    suite = ElementTree.Element("testsuite", name="twinproof", time=f"{result.seconds:.3f}")

    def add(group: str, name: str, outcome: str | None, message: str) -> None:
        case = ElementTree.SubElement(suite, "testcase", classname=_xml(f"twinproof.{group}"), name=_xml(name))
        if outcome:
            ElementTree.SubElement(
                case, outcome, {} if outcome == "skipped" else {"message": _xml(message)}
            ).text = _xml(message)

    for item in result.items:
        outcome = "failure" if item.status in FAILING else "skipped" if item.status == "still_broken" else None
        add(item.pattern, f"{item.title} ({HEADINGS[item.status].lower()})", outcome, item.detail)
    if result.verdict == "unproven":
        add("check", "The change can be measured", "error", result.reason)
    suite.set("tests", str(len(suite)))
    for name, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(name, str(len(suite.findall(f"testcase/{tag}"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _xml(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def sarif(result: CheckResult) -> str:
    faults = [item for item in result.items if item.status in _LEVELS]
    files = sorted(result.files, key=lambda name: not re.search(r"\.(py|[cm]?[jt]sx?)$", name)) or ["."]

    def locations(item: Item) -> list[dict[str, object]]:
        places = [(result.folder + file, int(line)) for file, _, line in (each.rpartition(":") for each in item.lines)]
        return [
            {"physicalLocation": {"artifactLocation": {"uri": quote(file)}, "region": {"startLine": line}}}
            for file, line in places or [(files[0], 1)]
        ]

    rules = {
        item.pattern: "A change that customers meet" if item.pattern == "change" else item.title for item in faults
    }
    run = {
        "tool": {
            "driver": {
                "name": "Twinproof",
                "version": result.engine.rpartition(" ")[2],
                "rules": [{"id": name, "shortDescription": {"text": title}} for name, title in rules.items()],
            }
        },
        "invocations": [{"executionSuccessful": result.verdict != "unproven"}],
        "results": [
            {
                "ruleId": item.pattern,
                "level": _LEVELS[item.status],
                "baselineState": "unchanged" if item.status == "still_broken" else "new",
                "message": {"text": _sarif_text(f"{HEADINGS[item.status]}: {item.title}. {item.detail}")},
                "locations": locations(item)[:1],
                "relatedLocations": locations(item)[1:],
                "partialFingerprints": {"twinproof/v1": item.id or item.pattern},
            }
            for item in faults
        ],
    }
    document = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(document, indent=2) + "\n"


def _sarif_text(text: str) -> str:
    """SARIF reads brackets as a link and braces as a placeholder."""
    return re.sub(r"([\\\[\]])", r"\\\1", text).replace("{", "{{").replace("}", "}}")
