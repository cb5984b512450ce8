"""One request's way through a twin: route, faults, key, idempotency, handler, ledger."""

import hashlib
import logging
import math
from fnmatch import fnmatchcase

import orjson

from app.errors import BadInput
from app.twin import faults, ledger, pages
from app.twin.ledger import LEDGER, LedgerEntry
from app.twin.objects import Kind
from app.twin.params import Params, flat_form
from app.twin.provider import Idempotency, Provider
from app.twin.refusals import ApiError, Reason, Refusal, not_modelled
from app.twin.routes import Operation
from app.twin.wire import Request, Response
from app.twin.world import World

log = logging.getLogger(__name__)

IDEMPOTENCY_KEYS = Kind("twin.idempotency", internal=True)

_REQUEST_FAULTS = frozenset((*faults.BEFORE_THE_WORK, *faults.AFTER_THE_WORK))
_REASONS: dict[str, Reason] = {
    "server_error": "server_error",
    "auth_failure": "bad_key",
    "forbidden": "forbidden",
    "rejected": "rejected",
}
_DEFAULT_TIMEOUT = 30.0
_HANDLER_BUGS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, AssertionError, RecursionError)


def dispatch(provider: Provider, w: World, request: Request) -> Response:
    with w.serving(request):
        if found := provider.api.find(request.method, request.path):
            operation, values = found
            entry = LedgerEntry(request, Response(0), operation.name, operation.kind, operation.noun, w.now, {})
            w.operation = operation.name
            _Call(provider, w, entry, operation, values).serve()
        else:
            name = f"{request.method} {request.path}"
            kind = "read" if request.method in ("GET", "HEAD", "OPTIONS") else "write"
            entry = LedgerEntry(request, Response(0), name, kind, "calls not modelled", w.now, {})  # type: ignore[arg-type]
            _refuse(provider, w, entry, not_modelled(f"the {provider.fingerprint.title} operation {name}"))
        entry.fault = w.fault
        position = w.next_number("ledger")
        w.append(LEDGER, ledger.pack(entry, position), position)
        return entry.response


class _Call:
    def __init__(
        self, provider: Provider, w: World, entry: LedgerEntry, operation: Operation, values: tuple[str, ...]
    ) -> None:
        self.provider, self.w, self.entry, self.operation, self.values = provider, w, entry, operation, values

    def serve(self) -> None:
        w, entry, operation, hit = self.w, self.entry, self.operation, None
        if w.state.get("faults") and not operation.page:
            kinds = _REQUEST_FAULTS.difference(faults.OF_THE_CALLER) if operation.keyless else _REQUEST_FAULTS
            hit = faults.hit(w.state, w.clock, kinds, (operation.name, operation.kind))
        self._answer(_refusal_for(hit) if hit else None)
        if hit is None:
            return
        w.fault = hit.kind
        if hit.kind == "commit_then_error":
            self._refuse(Refusal("bad_gateway"))
        elif hit.kind == "delay":
            entry.response.delay = hit.seconds
        elif hit.kind == "lost_response":
            entry.response.delay, entry.response.drop = hit.seconds, True
        elif hit.kind == "refused":
            entry.response = Response(502, drop=True)
        elif hit.kind == "timeout":
            entry.response = Response(504, delay=hit.seconds or _DEFAULT_TIMEOUT, drop=True)

    def _answer(self, fault: Refusal | None) -> None:
        w, rules = self.w, self._idempotency()
        savepoint = w.savepoint()
        try:
            if rules:
                kept = fault if fault and fault.reason == "server_error" and rules.keeps_server_errors else None
                self._run_once(rules, self._admit(None if kept else fault), kept)
            else:
                self._run(self._admit(fault))
        except (ApiError, Refusal) as error:
            w.roll_back(savepoint)
            self._refuse(error)
        except BadInput as error:
            w.roll_back(savepoint)
            self._refuse(Refusal("invalid", str(error)))
        except _HANDLER_BUGS as error:
            # Marked as not modelled, so that no proof rests on this answer.
            log.exception("The %s twin failed in %s", self.provider.name, self.operation.name)
            w.roll_back(savepoint)
            self._refuse(not_modelled(f"this form of {self.operation.name} ({type(error).__name__})"))

    def _idempotency(self) -> Idempotency | None:
        """The provider's rules, if this call carries a key that they heed."""
        rules, request = self.provider.idempotency, self.w.request
        if not rules or request.method != "POST" or not request.headers.get(rules.header):
            return None
        return rules if any(fnmatchcase(self.operation.name, glob) for glob in rules.operations) else None

    def _admit(self, fault: Refusal | None) -> Params:
        """The body is decoded first, so that the ledger shows it, but its faults are reported last."""
        request, operation = self.w.request, self.operation
        try:
            if operation.page:
                params = Params(flat_form(f"{request.query}&{request.body.decode(errors='replace')}"))
            else:
                params = self.provider.decode(self.w, operation)
            self.entry.params = ledger.frozen(params.raw)
        finally:
            if fault:
                raise fault
            if not operation.keyless:
                self.provider.authenticate(self.w, operation)
        return params

    def _run_once(self, rules: Idempotency, params: Params, fault: Refusal | None) -> None:
        w, entry = self.w, self.entry
        key = w.request.headers[rules.header]
        if len(key) > rules.longest:
            raise Refusal("invalid", f"An idempotency key has at most {rules.longest} characters.", param=rules.header)
        digest = hashlib.sha256(orjson.dumps([w.request.path, params.raw], option=orjson.OPT_SORT_KEYS)).hexdigest()
        earlier = w.get(IDEMPOTENCY_KEYS, key)
        if earlier and w.clock - earlier["at"] < rules.lasts:
            if fault:
                raise fault
            if earlier["digest"] != digest:
                raise Refusal("key_reused", param=key)
            entry.response, entry.replayed = ledger.unpack_response(earlier["response"]), True
            w.fault = "server_error" if entry.response.status >= 500 else None
            if rules.replay_header:
                entry.response.headers[rules.replay_header] = "true"
            return
        if fault:
            self._refuse(fault)
        else:
            self._run(params)
        record = {"id": key, "at": w.clock, "digest": digest, "response": ledger.pack_response(entry.response)}
        if earlier:
            w.save(earlier, **record)
        else:
            w.append(IDEMPOTENCY_KEYS, record, w.next_number())

    def _run(self, params: Params) -> None:
        provider, w, entry, operation = self.provider, self.w, self.entry, self.operation
        try:
            result = operation.handler(w, params, *self.values)
        except ApiError as error:
            if not error.commits:
                raise
            self._refuse(error)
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

    def _refuse(self, error: ApiError | Refusal) -> None:
        _refuse(self.provider, self.w, self.entry, error, page=self.operation.page)


def _refusal_for(hit: faults.Hit) -> Refusal | None:
    if hit.kind in faults.RATE_LIMITS:
        return Refusal("rate_limited", seconds=max(1, math.ceil(hit.seconds)), quiet=hit.kind != "rate_limited")
    return Refusal(_REASONS.get(hit.kind, "unavailable")) if hit.kind in faults.BEFORE_THE_WORK else None


def _refuse(provider: Provider, w: World, entry: LedgerEntry, error: ApiError | Refusal, *, page: bool = False) -> None:
    said = error.message
    if isinstance(error, Refusal):
        entry.modelled = entry.modelled and error.reason != "not_modelled"
        entry.malformed = error.reason in ("malformed", "missing", "invalid", "key_reused")
        error = provider.explain(w, error)
    else:
        entry.malformed = error.malformed
    if page:
        entry.response = pages.failure(provider.fingerprint.title, said or error.message, w.request, error.status)
    else:
        entry.response = provider.respond(w, error.status, provider.error_body(w, error))
    entry.response.headers.update(error.headers)
    if not entry.modelled:
        entry.response.headers["twinproof-not-modelled"] = "true"
