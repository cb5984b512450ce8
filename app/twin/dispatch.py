"""One request's way through a twin: route, faults, key, idempotency, handler, ledger."""

import hashlib
import logging
import math

import orjson

from app.errors import BadInput
from app.twin import faults, ledger
from app.twin.ledger import LEDGER, LedgerEntry
from app.twin.objects import Kind
from app.twin.params import Params, flat_form
from app.twin.refusals import ApiError, Refusal, not_modelled
from app.twin.routes import Operation
from app.twin.wire import Request, Response
from app.twin.world import World

log = logging.getLogger(__name__)

IDEMPOTENCY_KEYS = Kind("twin.idempotency", internal=True)
_REQUEST_FAULTS = frozenset((*faults.BEFORE_THE_WORK, *faults.AFTER_THE_WORK))
_DEFAULT_TIMEOUT = 30.0
_HANDLER_BUGS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, AssertionError, RecursionError)


def dispatch(w: World, request: Request) -> Response:
    with w.serving(request):
        return _dispatch(w, request)


def _dispatch(w: World, request: Request) -> Response:
    found = w.provider.api.find(request.method, request.path)
    if found:
        operation, values = found
        entry = LedgerEntry(request, Response(0), operation.name, operation.kind, operation.noun, w.now, {})
        w.operation = operation.name
        _serve_with_faults(w, entry, operation, values)
    else:
        name = f"{request.method} {request.path}"
        kind = "read" if request.method in ("GET", "HEAD", "OPTIONS") else "write"
        entry = LedgerEntry(request, Response(0), name, kind, "calls not modelled", w.now, {})  # type: ignore[arg-type]
        _refuse(w, entry, not_modelled(f"the {w.provider.fingerprint.title} operation {name}"))
    entry.fault = w.fault
    position = w.next_number("ledger")
    w.append(LEDGER, ledger.pack(entry, position), position)
    return entry.response


def _serve_with_faults(w: World, entry: LedgerEntry, operation: Operation, values: tuple[str, ...]) -> None:
    hit = None
    if w.state.get("faults") and not operation.page:
        kinds = _REQUEST_FAULTS - {"auth_failure"} if operation.keyless else _REQUEST_FAULTS
        hit = faults.hit(w, kinds, (operation.name, operation.kind))
    _serve(w, entry, operation, values, _refusal_for(hit) if hit else None)
    if hit is None:
        return
    w.fault = hit.kind
    if hit.kind == "commit_then_error":
        _refuse(w, entry, Refusal("bad_gateway"))
    elif hit.kind == "delay":
        entry.response.delay = hit.seconds
    elif hit.kind == "lost_response":
        entry.response.delay, entry.response.drop = hit.seconds, True
    elif hit.kind == "timeout":
        entry.response = Response(504, delay=hit.seconds or _DEFAULT_TIMEOUT, drop=True)


def _refusal_for(hit: faults.Hit) -> Refusal | None:
    if hit.kind == "auth_failure":
        return Refusal("bad_key")
    if hit.kind == "rate_limited":
        return Refusal("rate_limited", seconds=max(1, math.ceil(hit.seconds)))
    return Refusal("server_error") if hit.kind in faults.BEFORE_THE_WORK else None


def _serve(w: World, entry: LedgerEntry, operation: Operation, values: tuple[str, ...], fault: Refusal | None) -> None:
    savepoint = w.savepoint()
    try:
        params = _admit(w, entry, operation, fault)
        _run_once(w, entry, operation, params, values)
    except (ApiError, Refusal) as error:
        w.roll_back(savepoint)
        _refuse(w, entry, error)
    except BadInput as error:
        w.roll_back(savepoint)
        _refuse(w, entry, Refusal("invalid", str(error)))
    except _HANDLER_BUGS as error:
        # Marked as not modelled, so that no proof rests on this answer.
        log.exception("The %s twin failed in %s", w.provider.name, operation.name)
        w.roll_back(savepoint)
        _refuse(w, entry, not_modelled(f"this form of {operation.name} ({type(error).__name__})"))


def _admit(w: World, entry: LedgerEntry, operation: Operation, fault: Refusal | None) -> Params:
    """The body is decoded first, so that the ledger shows it, but its faults are reported last."""
    request = w.request
    try:
        if operation.page:
            params = Params(flat_form(f"{request.query}&{request.body.decode(errors='replace')}"))
        else:
            params = w.provider.decode(w, operation)
        entry.params = orjson.Fragment(orjson.dumps(params.raw))
    finally:
        if fault:
            raise fault
        if not operation.keyless:
            w.provider.authenticate(w, operation)
    return params


def _run_once(w: World, entry: LedgerEntry, operation: Operation, params: Params, values: tuple[str, ...]) -> None:
    rules, request = w.provider.idempotency, w.request
    key = request.headers.get(rules.header) if rules and request.method == "POST" else None
    if not rules or not key:
        _run(w, entry, operation, params, values)
        return
    if len(key) > rules.longest:
        raise Refusal("invalid", f"An idempotency key has at most {rules.longest} characters.", param=rules.header)
    digest = hashlib.sha256(orjson.dumps([request.path, params.raw], option=orjson.OPT_SORT_KEYS)).hexdigest()
    earlier = w.get(IDEMPOTENCY_KEYS, key)
    if earlier and w.clock - earlier["at"] < rules.lasts:
        if earlier["digest"] != digest:
            raise Refusal("key_reused", param=key)
        entry.response, entry.replayed = ledger.unpack_response(earlier["response"]), True
        if rules.replay_header:
            entry.response.headers[rules.replay_header] = "true"
        return
    _run(w, entry, operation, params, values)
    record = {"id": key, "at": w.clock, "digest": digest, "response": ledger.pack_response(entry.response)}
    if earlier:
        w.save(earlier, **record)
    else:
        w.append(IDEMPOTENCY_KEYS, record, w.next_number())


def _run(w: World, entry: LedgerEntry, operation: Operation, params: Params, values: tuple[str, ...]) -> None:
    provider = w.provider
    try:
        result = operation.handler(w, params, *values)
    except ApiError as error:
        if not error.commits:
            raise
        _refuse(w, entry, error)
        entry.object_ids = tuple(w.take_changed())
        return
    if isinstance(result, Response):
        entry.response = result
    else:
        entry.response = provider.respond(w, operation.status, provider.present(w, operation, params, result))
    if operation.kind == "write":
        changed = w.take_changed()
        main = provider.main_id(result)
        entry.changed = bool(changed)
        entry.object_ids = tuple(dict.fromkeys([main, *changed] if main else changed))


def _refuse(w: World, entry: LedgerEntry, error: ApiError | Refusal) -> None:
    if isinstance(error, Refusal):
        entry.modelled = entry.modelled and error.reason != "not_modelled"
        error = w.provider.explain(w, error)
    entry.response = w.provider.respond(w, error.status, w.provider.error_body(w, error))
    entry.response.headers.update(error.headers)
    if not entry.modelled:
        entry.response.headers["twinproof-not-modelled"] = "true"
