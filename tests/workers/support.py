import contextlib
import json
import textwrap
from pathlib import Path

import pytest

from app.progress import Progress
from app.proof.ports import Launch
from app.twin.wire import Request, Response
from workers.runtime import probe
from workers.runtime.project import prepare

APPS = Path(__file__).parent / "apps"
needs_servers = pytest.mark.skipif(
    not {"postgres", "redis-server"} <= set(probe.describe().programs), reason="Postgres or Redis is not installed"
)


class Recorder:
    """A world that answers from a script, and then with 200."""

    def __init__(self):
        self.requests, self.mails, self.unreached, self.script = [], [], [], []
        self.accepts_mail = True
        self.sql = None

    def http(self, request):
        self.requests.append(request)
        usual = Response(200, {"content-type": "application/json"}, b'{"id": "cus_1", "object": "customer"}')
        return self.script.pop(0) if self.script else usual

    def mail(self, mail):
        self.mails.append(mail)
        return self.accepts_mail

    def postgres_ready(self, sql):
        self.sql = sql

    def unreachable(self, address):
        self.unreached.append(address)


def write_tree(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = json.dumps(content)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
    return folder


def prepared(tree, cache, **options):
    return prepare(tree, cache=cache, **{"launch": Launch(), "env": {}, "progress": Progress(), **options})


@contextlib.contextmanager
def booted(tree, cache, outside=None, **options):
    with prepared(tree, cache, **options) as project:
        yield project.boot(outside or Recorder())


def post(app, path, body=None, headers=None, timeout=60):
    headers = {"content-type": "application/json", **(headers or {})}
    return app.send(Request("POST", path, headers=headers, body=json.dumps(body or {}).encode()), timeout)


def answer(app, path, body=None, headers=None):
    response = post(app, path, body, headers)
    assert response.ok, (response, app.output())
    return json.loads(response.body)


def table(app, name):
    return next(found for found in app.snapshot().tables if found.name == name)


def paths(app):
    return {f"{route.method} {route.path}" for route in app.routes()}


def processes_naming(marker):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if marker.encode() in path.read_bytes():
                found.append(int(path.parent.name))
    return found
