"""A real server in a thread, a receiver for its webhooks, and small helpers."""

import socket
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import uvicorn

from app.api import connections
from app.server import create_app
from app.storage.backend import Backend
from app.tools import account
from app.tools.context import Context

DIFF = "--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-send()\n+send_once()\n"
UPLOAD = {"files": {"app.py": "send()\n"}, "diff": DIFF, "bug": "two receipts"}


@dataclass
class Server:
    backend: Backend
    url: str

    def client(self, key=None, machine=None):
        headers = {"authorization": key and f"Bearer {key}", "x-mcp-session-id": machine}
        headers = {name: value for name, value in headers.items() if value}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False, verify=False)

    def owner(self, email):
        return replace(account.act_as(Context(self.backend), email), base_url=self.url)

    def account(self, email):
        return self.client(key=account.create_key(self.owner(email), "test").api_key)

    def browser(self, email):
        """A client with a session cookie, and the token that its forms carry."""
        client = self.client()
        page = client.get(account.sign_in_link(self.owner(email)), follow_redirects=True)
        return client, page.text.partition('name="csrf" value="')[2].partition('"')[0]


@contextmanager
def serving(settings, *, hosted=False, strict=False):
    """Unless `strict`, a hosted one runs the tests' own code with whatever isolation this machine has."""
    settings = replace(settings, require_isolation=strict)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        settings = replace(settings, port=port, public_url=f"http://127.0.0.1:{port}" if hosted else "")
        with closing(Backend.open(settings)) as backend:
            server = uvicorn.Server(connections.config(create_app(backend), timeout_keep_alive=600))
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            try:
                until(lambda: server.started)
                yield Server(backend, settings.base_url)
            finally:
                server.should_exit = True
                thread.join()


@contextmanager
def listening(answer, host="127.0.0.1", tls=None):
    """Serves `answer(request) -> (status, headers, body)`. Yields the URL and the list of requests."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
            seen.append(self)
            status, headers, body = answer(self)
            self.send_response(status)
            for name, value in (headers | {"content-length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((host, 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://{host}:{server.server_port}", seen
        finally:
            server.shutdown()


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never became true"
        time.sleep(0.03)
    return value


def ok(response):
    assert response.is_success, f"{response.status_code} {response.text}"
    return response.json()


def ended(client, job_id, seconds=90):
    def poll():
        job = ok(client.get(f"/api/jobs/{job_id}"))
        time.sleep(0.05)
        return job if job["finished_at"] else None

    return until(poll, seconds)


def call(sandbox, method, path, **options):
    headers = {"authorization": f"Bearer {sandbox['api_key']}"} | options.pop("headers", {})
    url = sandbox["base_url"] + path
    return httpx.request(method, url, headers=headers, timeout=60, trust_env=False, verify=False, **options)
