"""verify_app: judge an app that is already deployed, once it has shown whose it is."""

import asyncio
import hmac
import secrets
import time
from typing import Literal

from pydantic import BaseModel

from app.errors import BadInput
from app.gate import outside
from app.proof import classes
from app.proof.report import Check, State
from app.runs.outbound import GuardedClient
from app.runs.records import Run
from app.runs.redact import Redactor
from app.runs.sandboxes import Sandbox
from app.tools import runs, sandboxes
from app.tools.context import Context
from app.tools.stage import AppUnderTest, LiveStage, below
from app.twin.stories import Webhooks

__all__ = ["EXIT_CODES", "AppUnderTest", "AppVerdict", "verify_app"]

OutsideVerdict = Literal["held_from_outside", "faults_found", "unproven"]
EXIT_CODES: dict[OutsideVerdict, int] = {"held_from_outside": 0, "faults_found": 1, "unproven": 3}
CHALLENGE_PATH = "/.well-known/twinproof-challenge"
_LONGEST_BODY = 4000
_UNSEEN = [
    "The app's database, files and memory, except as the read-back paths show them.",
    "Calls to any service that is not one of the watched sandboxes, and the values inside the calls that are.",
    "Redelivery after a restart or days later, and the classes that need the app's source or clock.",
    "Which code is deployed. This is no proof of a fix: there is no before and after.",
]


class Finding(BaseModel):
    pattern: str
    title: str
    state: State
    detail: str


class AppVerdict(BaseModel):
    verdict: OutsideVerdict = "unproven"
    green_allowed: Literal[False] = False
    reason: str
    next_step: str = ""
    owned: bool = False
    challenge: str | None = None
    challenge_url: str | None = None
    settings: dict[str, str]
    """Variables that point the app at the sandboxes."""
    checks: list[Finding] = []
    not_checked: list[str] = []
    receipt_url: str | None = None
    run_id: str | None = None


def verify_app(context: Context, sandbox_id: str, app: AppUnderTest) -> AppVerdict:
    """Call it from a plain thread. Until the app has shown ownership, it gets one GET and nothing else."""
    watched = [sandboxes.usable(context, each) for each in dict.fromkeys([sandbox_id, *app.watch])]
    settings = _settings(context, watched)
    if app.app_url is None:
        next_step = "Give the app these settings, deploy it, and call again with its URL."
        return AppVerdict(reason="No app was named.", next_step=next_step, settings=settings)
    if "?" in app.app_url or "#" in app.app_url:
        raise BadInput(cause="The app's URL has a query or a fragment.", next_step="Give it as https://host/prefix.")
    with context.backend.db.write() as connection:
        context.charge(connection, "jobs")
    challenge_url = below(app.app_url, CHALLENGE_PATH)
    challenge = "twinproof-" + hmac.new(watched[0].seed.encode(), challenge_url.encode(), "sha256").hexdigest()[:40]
    if not _shows_ownership(context, watched[0], challenge_url, challenge):
        return AppVerdict(
            reason="The app has not shown that it is yours, so no trial was run.",
            next_step=f"Give the app the settings, and have it answer {challenge_url} with the text {challenge}. "
            "Or have that route call the sandbox, with its key, passing on the `nonce` in its query. Then call again.",
            challenge=challenge,
            challenge_url=challenge_url,
            settings=settings,
        )
    _require_ready(context, watched, app)
    return _judged(context, watched, app, settings)


def _settings(context: Context, watched: list[Sandbox]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for sandbox in watched:
        detail = sandboxes.get_sandbox(context, sandbox.id)
        own = detail.settings | {"base_url": detail.base_url}
        settings |= {f"{sandbox.spec.partition('_')[0]}_{role}".upper(): value for role, value in own.items()}
    return settings


def _shows_ownership(context: Context, sandbox: Sandbox, url: str, challenge: str) -> bool:
    """The caller has the sandbox's key too, so a call counts only with a nonce that the app alone was told."""
    nonce, client = secrets.token_hex(16), GuardedClient.for_server(context.backend.settings)
    with sandboxes.opened(context, sandbox) as live:
        mark = live.twin.ledger_count
    answer = asyncio.run(client.request("GET", f"{url}?nonce={nonce}", max_bytes=1024))
    if answer.ok and answer.body.decode("utf-8-sig", "replace").strip() == challenge:
        return True
    with sandboxes.opened(context, sandbox) as live:
        twin = live.twin
        calls = [entry.request for entry in twin.ledger(mark, 200)]
        keyed = (call for call in calls if twin.provider.presented_key(call) == twin.api_key)
        return any(nonce in call.target or nonce.encode() in call.body for call in keyed)


def _require_ready(context: Context, watched: list[Sandbox], app: AppUnderTest) -> None:
    if app.webhook_path is None:
        raise BadInput(cause="The app's webhook path is missing.", next_step="Give it, such as /webhooks/stripe.")
    for path in (*app.read_back, app.start.path if app.start else "/"):
        below("", path)
    for sandbox in watched:
        with sandboxes.opened(context, sandbox) as live:
            if sandbox is watched[0] and live.twin.story(Webhooks) is None:
                raise BadInput(cause=f"{sandbox.name} sends no webhooks.", next_step="Name a sandbox that does.")
            if live.twin.armed() or live.twin.outbox.endpoints():
                raise BadInput(
                    cause=f"The sandbox {sandbox.id} has a scenario armed or a webhook URL registered.",
                    next_step="Remove them, or use a new sandbox: verify_app makes every delivery and fault itself.",
                )


def _judged(context: Context, watched: list[Sandbox], app: AppUnderTest, settings: dict[str, str]) -> AppVerdict:
    started, stage = time.monotonic(), LiveStage(context, watched, app)
    checks = list(outside.judge(stage))
    verdict, reason, next_step = _verdict(checks, stage.not_modelled)
    not_checked = [*_UNSEEN, f"Work that the app starts after more than {app.settle_seconds:g} s of silence."]
    not_checked += [f"{check.title}: {check.detail}" for check in checks if check.state == "unmeasured"]
    hidden = [value for name, value in settings.items() if "KEY" in name or "SECRET" in name]
    redactor = Redactor([*hidden, *(sandbox.id for sandbox in watched)])
    for call in (call for check in checks for step in check.steps for call in step.calls):
        call.request_body, call.response_body = redactor.text(call.request_body)[:_LONGEST_BODY], ""
    shown = {"checks": [check.model_dump() for check in checks], "not_checked": not_checked, "next_step": next_step}
    evidence = redactor.data(shown, frozenset({"key", "state", "source"}))
    run = Run(
        tenant_id=context.tenant.id,
        kind="deployed",
        title=redactor.text(stage.url)[:300],
        verdict=verdict,
        reason=redactor.text(reason),
        seconds=time.monotonic() - started,
    )
    return AppVerdict(
        verdict=verdict,
        reason=run.reason,
        next_step=next_step,
        owned=True,
        settings=settings,
        checks=[Finding(pattern=check["key"], **check) for check in evidence["checks"]],
        not_checked=evidence["not_checked"],
        receipt_url=runs.store(context, run, evidence),
        run_id=run.id,
    )


def _verdict(checks: list[Check], not_modelled: set[str]) -> tuple[OutsideVerdict, str, str]:
    if violated := [check for check in checks if check.state == "violated"]:
        return "faults_found", " ".join(check.detail for check in violated), "Fix the app, deploy it, and call again."
    essential = (outside.CLEAN, classes.DUPLICATE, classes.UNVERIFIED, classes.NOT_FULFILLED)
    if open_question := next((c for c in checks if c.state == "unmeasured" and c.key in essential), None):
        next_step = "Check the app's settings, and give a start request, read-back paths or sandboxes to watch."
        return "unproven", open_question.detail, next_step
    if not_modelled:
        reason = f"The app called what the twin does not model: {', '.join(sorted(not_modelled)[:5])}."
        return "unproven", reason, "Prove the app from its source instead."
    held = sum(check.state == "held" for check in checks)
    return "held_from_outside", f"{held} of {len(checks)} trials held, and none was violated.", ""
