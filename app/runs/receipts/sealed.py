"""Signed receipts, as HTML or JSON. The signature covers every byte of the file, and the tree and the diff."""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from app.accounts.tenants import LOCAL
from app.runs import signing
from app.runs.records import Run
from app.runs.signing import NotVerified
from app.runs.verdicts import REPORTED
from app.storage.backend import Backend

PREDICATE_TYPE = "urn:twinproof:receipt:v1"
_OPENING, _CLOSING = b"\n<!-- twinproof-envelope ", b" -->\n"
_RUN_FIELDS = ("id", "kind", "title", "verdict", "reason", "seconds", "created_at")


@dataclass(frozen=True)
class Verified:
    key_id: str
    digests: dict[str, str]
    """SHA-256 of the `receipt`, and of the `tree` and the `diff` where the run had them."""
    claims: dict[str, Any]


def measured_by(run: Run) -> str:
    return "user" if run.tenant_id == LOCAL.id or run.verdict.startswith(REPORTED) else "server"


def states(report: Mapping[str, Any]) -> dict[str, list[str]]:
    return {each["pattern"]: [each["before"]["state"], each["after"]["state"]] for each in report.get("classes", ())}


def seal_page(backend: Backend, run: Run, evidence: dict[str, Any], html: str) -> bytes:
    page = html.encode("utf-8", "replace")
    return _with_envelope(page, _sign(backend, run, evidence, page))


def seal_json(backend: Backend, run: Run, evidence: dict[str, Any] | None) -> bytes:
    shown = {name: getattr(run, name) for name in _RUN_FIELDS} | {"measured_by": measured_by(run)}
    body = {"run": shown, "evidence": evidence}
    return _canonical(body | {"envelope": _sign(backend, run, evidence or {}, _canonical(body))})


def verify(content: bytes, keys: Mapping[str, Any]) -> Verified:
    body, envelope = _split(content)
    statement, key_id = signing.opened(envelope, keys)
    digests = {subject["name"]: subject["digest"]["sha256"] for subject in statement["subject"]}
    if statement["predicateType"] != PREDICATE_TYPE or digests["receipt"] != hashlib.sha256(body).hexdigest():
        raise signing.altered()
    return Verified(key_id, digests, statement["predicate"])


def _sign(backend: Backend, run: Run, evidence: dict[str, Any], body: bytes) -> dict[str, Any]:
    report = evidence.get("report", {})
    digests = {"receipt": hashlib.sha256(body).hexdigest()}
    digests |= {name: report[f"{name}_sha256"] for name in ("tree", "diff") if report.get(f"{name}_sha256")}
    claims = {"run_id": run.id, "kind": run.kind, "verdict": run.verdict, "created_at": run.created_at}
    claims |= {name: report.get(name) for name in ("engine", "seed", "pattern", "bug", "diff")}
    claims |= {"measured_by": measured_by(run), "scenario": report.get("stack", {}).get("scenario")}
    accepted = [change["id"] for change in report.get("changes", ()) if change["accepted"]]
    claims |= {"accepted": accepted} if accepted else {}
    statement = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": name, "digest": {"sha256": digest}} for name, digest in digests.items()],
        "predicateType": PREDICATE_TYPE,
        "predicate": claims | {"states": states(report)},
    }
    return signing.sign(backend, statement)


def _split(content: bytes) -> tuple[bytes, Any]:
    """What was signed, and the envelope. Putting them together again must give the file."""
    is_json = content.startswith(b"{")
    if not is_json and _OPENING not in content:
        raise NotVerified(
            cause="This is not a signed receipt, or its signature was cut off.",
            next_step="Use the HTML file that a run wrote, or a receipt's link with /receipt.json after it.",
        )
    try:
        if is_json:
            document = orjson.loads(content)
            rebuilt, envelope = _canonical(document), document.pop("envelope")
            body = _canonical(document)
        else:
            body, _, rest = content.rpartition(_OPENING)
            envelope = orjson.loads(base64.b64decode(rest.removesuffix(_CLOSING)))
            rebuilt = _with_envelope(body, envelope)
    except (ValueError, KeyError, TypeError) as error:
        raise signing.altered() from error
    if rebuilt != content:
        raise signing.altered()
    return body, envelope


def _with_envelope(page: bytes, envelope: Any) -> bytes:
    return page + _OPENING + base64.b64encode(orjson.dumps(envelope, option=orjson.OPT_SORT_KEYS)) + _CLOSING


def _canonical(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS | orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
