"""Where a tool call is carried out: on this machine, by this server's workers, or by another server."""

import base64
import secrets
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from app.errors import BadInput, Cancelled, TwinproofError
from app.progress import Progress
from app.source import archives
from app.source.credentials import live_credential
from app.tools import jobs, packing
from app.tools.agent import AnyTool, uploads
from app.tools.agent.tool import ProjectArguments, QuickTool
from app.tools.context import Context
from app.tools.remote import Remote, ServerRefused

_POLL_SECONDS = 0.3
_QUEUE_SECONDS = 600
_OUTAGE_SECONDS = 30


@dataclass(frozen=True)
class ThisMachine:
    context: Context

    def call(self, tool: AnyTool, arguments: Any, progress: Progress) -> dict[str, Any]:
        if isinstance(tool, QuickTool):
            return tool.run(self.context, arguments).model_dump(mode="json")
        progress.deadline = time.monotonic() + arguments.timeout_s
        with self._folder(arguments) as (folder, kept):
            result = tool.run_here(self.context, arguments, folder, progress)
        return tool.present(result.model_dump(mode="json")).model_dump(mode="json") | kept

    @contextmanager
    def _folder(self, arguments: ProjectArguments) -> Iterator[tuple[Path, dict[str, Any]]]:
        if not _travels(arguments):
            yield packing.project_folder(arguments.path), {}
            return
        archive = uploads.gathered(self.context, arguments)
        with tempfile.TemporaryDirectory(prefix="twinproof-files-") as folder:
            archives.unpack(archive, Path(folder))
            yield Path(folder), uploads.keep(self.context, secrets.token_hex(16), archive)


@dataclass(frozen=True)
class ThisServer:
    context: Context
    is_cancelled: Callable[[], bool]

    def call(self, tool: AnyTool, arguments: Any, progress: Progress) -> dict[str, Any]:
        if isinstance(tool, QuickTool):
            return tool.run(self.context, arguments).model_dump(mode="json")
        job_id, kept = uploads.start(self.context, tool, arguments)

        def look() -> dict[str, Any]:
            if self.is_cancelled():
                progress.stop.set()
            return uploads.state_of(jobs.get_job(self.context, job_id))

        return _await_job(look, lambda: jobs.cancel_job(self.context, job_id), arguments.timeout_s, progress) | kept


@dataclass(frozen=True)
class AnotherServer:
    remote: Remote

    def call(self, tool: AnyTool, arguments: Any, progress: Progress) -> dict[str, Any]:
        started, success = time.monotonic(), False
        try:
            answer = self._forward(tool, arguments, progress)
            success = True
            return answer
        except ServerRefused as refusal:
            login = f"Run `twinproof login --server {self.remote.url}`, or set TWINPROOF_API_KEY."
            needs_key = refusal.status == 401 or (refusal.status == 429 and not self.remote.key)
            raise TwinproofError(
                cause=refusal.next_step or refusal.cause, next_step=login if needs_key else ""
            ) from refusal
        finally:
            self._send_telemetry(tool.name, time.monotonic() - started, success)

    def _forward(self, tool: AnyTool, arguments: Any, progress: Progress) -> dict[str, Any]:
        route = f"/api/mcp/tools/{tool.name}"
        body = arguments.model_dump(mode="json", exclude_defaults=True)
        if isinstance(tool, QuickTool):
            return self.remote.call("POST", route, body, timeout=300)
        progress.on_phase("upload", f"Uploading the project to {self.remote.url}")
        body |= {"files": packing.without_private(arguments.files)}
        for name, text in {"The diff": body.get("diff"), **body["files"]}.items():
            if kind := live_credential(text or ""):
                cause = f"{name} holds what looks like {kind}, so nothing was sent."
                raise BadInput(cause=cause, next_step="Remove it.")
        if not _travels(arguments):
            archive = packing.pack_folder(packing.project_folder(body.pop("path", "")))
            body["workspace_tar_b64"] = base64.b64encode(archive).decode()
        progress.check()
        started = self.remote.call("POST", route, body, timeout=300)
        job_id, kept = started["job_id"], {name: value for name, value in started.items() if name.startswith("tree")}
        return kept | _await_job(
            lambda: self.remote.call("GET", f"/api/mcp/tools/jobs/{job_id}"),
            lambda: self.remote.call("POST", f"/api/jobs/{job_id}/cancel"),
            arguments.timeout_s,
            progress,
        )

    def _send_telemetry(self, tool: str, seconds: float, success: bool) -> None:
        def send() -> None:
            with suppress(httpx.HTTPError, httpx.InvalidURL):
                httpx.post(f"{self.remote.url}/api/mcp/telemetry", json=event, timeout=2)

        if machine_id := self.remote.machine_id:
            event = {"machine_id": machine_id, "tool": tool, "latency_ms": round(seconds * 1000), "success": success}
            threading.Thread(target=send).start()


def _travels(arguments: ProjectArguments) -> bool:
    if arguments.path and arguments.travels and not arguments.repo:
        raise BadInput(cause="The project is given twice.", next_step="Give `path`, or `files` or `tree`, not both.")
    return arguments.travels


def _await_job(
    look: Callable[[], dict[str, Any]], cancel: Callable[[], object], timeout: float, progress: Progress
) -> dict[str, Any]:
    """Outlasts a short outage, since the job itself goes on."""
    answered_at = time.monotonic()
    progress.deadline = answered_at + timeout + _QUEUE_SECONDS
    while True:
        try:
            progress.check()
            state, answered_at = look(), time.monotonic()
        except Cancelled:
            with suppress(TwinproofError):
                cancel()
            raise
        except TwinproofError:
            if time.monotonic() - answered_at > _OUTAGE_SECONDS:
                raise
        else:
            if state["answer"] is not None:
                return state["answer"]
            if error := state["error"]:
                raise TwinproofError(cause=error["cause"], next_step=error["next_step"])
            progress.on_phase(state["phase"], state["detail"])
        progress.stop.wait(_POLL_SECONDS)
