"""Publish, verify and replay receipts."""

import base64
import gzip
import hashlib
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit
from urllib.request import url2pathname

import orjson
from pydantic import BaseModel, Field

from app.errors import BadInput
from app.gate.git import change_since
from app.progress import Progress
from app.proof.report import Report
from app.runs import receipts, records, signing
from app.runs.receipts import sealed
from app.runs.redact import Redactor
from app.runs.signing import NotVerified
from app.runs.verdicts import REPORTED, wording
from app.source.trees import tree_sha256
from app.tools import account, runs
from app.tools.context import Context
from app.tools.remote import Remote
from workers.jobs.proving import redacted_proof

MAX_REPORT_BYTES = 16 * 2**20
MAX_RECEIPT_BYTES = 64 * 2**20
_RUN_ID = re.compile(r"run_[0-9a-f-]{36}")
_RUN_OF = {"proof": records.proof_run, "check": records.check_run}


class Publication(BaseModel):
    kind: Literal["proof", "check"]
    report_gzip_b64: str = Field(description="The run's report: JSON, gzipped, in base64.")
    visibility: records.Visibility = "link"


class Verification(BaseModel):
    verified: Literal[True] = True
    run_id: str
    verdict: str
    passing: bool
    measured_by: str
    """`server` if the holder of the key measured it as a service; `user` if a user's machine did."""
    key_id: str
    key_source: str
    engine: str | None
    seed: int | None
    matched: list[str]
    """Which of `receipt`, `tree` and `diff` were compared."""


class Replay(BaseModel):
    same: bool
    verdict: str
    recorded_verdict: str
    differences: list[str]
    notes: list[str]
    seed: int
    receipt_url: str


@dataclass(frozen=True)
class Inputs:
    tree: Path | None
    diff: bytes | None
    after: Path | None = None


def signed_json(context: Context, run_id: str) -> bytes:
    found = runs.receipt(context, run_id)
    return sealed.seal_json(context.backend, found.run, found.evidence)


def accept(context: Context, publication: Publication) -> runs.RunInfo:
    """Keep a report that the caller measured. Its verdict is stored under a name that no run of ours can have."""
    account.require_sign_in(context)
    try:
        data = zlib.decompressobj(wbits=31).decompress(base64.b64decode(publication.report_gzip_b64), MAX_REPORT_BYTES)
        report = Redactor().report(Report.model_validate_json(data))
    except (ValueError, zlib.error) as error:
        cause = f"That is not a gzipped report of at most {MAX_REPORT_BYTES >> 20} MB."
        raise BadInput(cause=cause, next_step="Send it with `twinproof publish`.") from error
    if not (0 <= report.seed <= 2**53 and all(0 <= each < 1e7 for each in (report.seconds, *report.timings.values()))):
        raise BadInput(cause="The report's seed or times are out of range.", next_step="Send it as it was written.")
    with context.backend.db.write() as connection:
        context.charge(connection, "jobs")
    run, evidence = _RUN_OF[publication.kind](context.tenant.id, report)
    run = replace(run, verdict=REPORTED + run.verdict, reason=run.reason[:2000], visibility=publication.visibility)
    evidence["report"]["green_allowed"] = False
    runs.store(context, run, evidence)
    return runs.info(context, run)


def publish(context: Context, remote: Remote | None, name: str, visibility: records.Visibility = "link") -> str:
    """Send one of this machine's runs, named by its id or its receipt, to a server. Returns the link."""
    remote = require_server(remote)
    found = runs.receipt(context, next(reversed(_RUN_ID.findall(name)), name))
    if found.run.kind not in _RUN_OF or found.evidence is None:
        raise BadInput(cause="Only a proof or a check can be published.", next_step="Name the run of one.")
    packed = base64.b64encode(gzip.compress(orjson.dumps(found.evidence["report"]))).decode()
    body = {"kind": found.run.kind, "report_gzip_b64": packed, "visibility": visibility}
    return str(remote.call("POST", "/api/runs", body)["receipt_url"])


def require_server(remote: Remote | None) -> Remote:
    if remote is None or not remote.key:
        raise BadInput(
            cause="Publishing needs a server and a key.",
            next_step="Set TWINPROOF_BASE_URL, and TWINPROOF_API_KEY or run `twinproof login`.",
        )
    return remote


@contextmanager
def inputs(path: Path | None, diff: bytes | None, base: str | None) -> Iterator[Inputs]:
    if base is None:
        yield Inputs(path, diff)
        return
    with change_since(path or Path(), base) as change:
        yield Inputs(change.before, change.diff, change.after)


def verify(
    context: Context, name: str, given: Inputs, *, keys: str | None = None, require_server: bool = False
) -> Verification:
    """Raises NotVerified. It uses the network only for a `name` or `keys` that is a URL."""
    found, source = _opened(context, name, keys)
    matched = ["receipt", *_compare(found, given)]
    if require_server and (found.claims["measured_by"] != "server" or keys is None):
        cause = "The receipt was measured on a user's machine." if keys else "No server's keys were named."
        raise NotVerified(cause=cause, next_step="Have the server run the proof, and pass its keys with --keys.")
    shown = {field: found.claims[field] for field in ("run_id", "verdict", "measured_by", "engine", "seed")}
    shown["passing"] = wording(shown["verdict"]).passing
    return Verification(**shown, key_id=found.key_id, key_source=source, matched=matched)


def replay(context: Context, name: str, given: Inputs, *, keys: str | None = None, progress: Progress) -> Replay:
    found, _ = _opened(context, name, keys)
    claims = found.claims
    if claims["kind"] not in _RUN_OF or "tree" not in found.digests:
        raise BadInput(cause="This receipt records no tree and diff.", next_step="Replay a proof or a check.")
    if given.diff is None:
        given = replace(given, diff=(claims["diff"] or "").encode())
        if hashlib.sha256(given.diff or b"").hexdigest() != found.digests["diff"]:
            cause = "The receipt's copy of the diff is withheld, shortened, redacted or re-encoded."
            raise BadInput(cause=cause, next_step="Pass the original with --diff, or --base.")
    _compare(found, given)
    report = redacted_proof(
        tree=given.tree,
        after=given.after or (None if given.diff else given.tree),
        diff=given.diff,
        gate=claims["kind"] == "check",
        accept=tuple(claims.get("accepted", ())),
        **{field: claims[field] for field in ("bug", "scenario", "seed")},
        cache=context.backend.settings.cache,
        progress=progress,
    )
    run, evidence = _RUN_OF[claims["kind"]](context.tenant.id, report)
    records.save(context.backend, run, evidence)
    receipts.write_file(context.backend, run, evidence)
    recorded, then, now = claims["verdict"].removeprefix(REPORTED), claims["states"], sealed.states(evidence["report"])
    differences = [
        f"{pattern}: was {_flip(then.get(pattern))}, is {_flip(now.get(pattern))}"
        for pattern in then | now
        if then.get(pattern) != now.get(pattern)
    ]
    return Replay(
        same=run.verdict == recorded and not differences,
        verdict=run.verdict,
        recorded_verdict=recorded,
        differences=differences,
        notes=[]
        if claims["engine"] == report.engine
        else [f"It was measured by an earlier engine, {claims['engine']}, whose histories and laws were not today's."],
        seed=report.seed,
        receipt_url=context.receipt_url(run.id),
    )


def _flip(states: list[str] | None) -> str:
    return " -> ".join(states) if states else "not run"


def _compare(found: sealed.Verified, given: Inputs) -> list[str]:
    digests = {"tree": tree_sha256(given.tree)} if given.tree else {}
    digests |= {"diff": hashlib.sha256(given.diff).hexdigest()} if given.diff is not None else {}
    for name, digest in digests.items():
        if found.digests.get(name) != digest:
            raise NotVerified(
                cause=f"This {name} is not the one that the receipt is about.",
                next_step="Give the folder without the fix and the diff as it was. For a run with --base, pass --base.",
            )
    return list(digests)


def _opened(context: Context, name: str, keys: str | None) -> tuple[sealed.Verified, str]:
    if _is_link(name):
        origin = name.partition("/runs/")[0]
        run_id = next(reversed(_RUN_ID.findall(name)), "")
        if not run_id or origin == name:
            raise BadInput(cause="That is not a receipt's link.", next_step="Give it as https://host/runs/run_<id>.")
        content, keys = _read(f"{origin}/runs/{run_id}/receipt.json"), keys or origin + signing.KEYS_PATH
    else:
        content = signed_json(context, name) if _RUN_ID.fullmatch(name) else _read(name)
    trusted = _read(keys) if keys else orjson.dumps(signing.published_keys(context.backend))
    return sealed.verify(content, signing.read_keys(trusted)), keys or "this machine"


def _is_link(name: str) -> bool:
    return name.startswith(("http://", "https://"))


def _read(name: str) -> bytes:
    import httpx

    try:
        if _is_link(name):
            content = _download(name)
        else:
            with open(url2pathname(urlsplit(name).path) if name.startswith("file://") else name, "rb") as file:
                content = file.read(MAX_RECEIPT_BYTES + 1)
    except (OSError, httpx.HTTPError, httpx.InvalidURL) as error:
        why: Any = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise BadInput(cause=f"{name[:200]} can't be read: {why}.", next_step="Check the name.") from error
    if len(content) > MAX_RECEIPT_BYTES:
        cause = f"{name[:200]} is over the {MAX_RECEIPT_BYTES >> 20} MiB limit for a receipt."
        raise BadInput(cause=cause, next_step="Check the name.")
    return content


def _download(url: str) -> bytes:
    import httpx

    content = bytearray()
    with httpx.stream("GET", url, timeout=30) as answer:
        for chunk in answer.raise_for_status().iter_bytes():
            content += chunk
            if len(content) > MAX_RECEIPT_BYTES:
                break
    return bytes(content)
