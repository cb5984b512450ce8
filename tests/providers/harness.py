"""A twin called directly, or served on loopback for an SDK."""

import json
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from app import providers
from app.twin.stories import Person, Webhooks
from app.twin.twin import Twin
from app.twin.wire import Request

SAM = Person("Zoë Rivera", "zoe@example.com", "+14155550123")
START = 1_800_000_000.0
HOOK = "https://app.example.com/hooks?from=twin"


def twin_of(name, **options):
    return Twin.in_memory(providers.load(name), **{"seed": 7} | options)


class Caller:
    """`call("POST /v1/customers", email=...)` gives the decoded answer, and fails on a status it didn't expect."""

    def __init__(self, twin, **headers):
        self.twin = twin
        self.headers = {name.replace("_", "-"): value for name, value in headers.items()}
        with twin.world as w:
            self.settings = dict(w.settings)

    def request(self, route, values, headers=None):
        method, path = route.split(" ")
        query, body = (values, None) if method in ("GET", "DELETE") else ({}, values)
        request = self.twin.provider.client_request(self.settings, method, path, query, body)
        return replace(request, headers=request.headers | self.headers | (headers or {}))

    def __call__(self, route, body=None, /, *, expect=None, headers=None, **values):
        response = self.twin.handle(self.request(route, values if body is None else body, headers))
        assert response.status == expect if expect else response.ok, (route, response.status, response.body)
        return json.loads(response.body) if response.body else None


def delivery(twin, event=None, **options):
    event = event or twin.events()[-1]
    return twin.story(Webhooks).request(event, HOOK, at=twin.world.wall(), **options)


def types(twin, since=0):
    return [event.type for event in twin.events(since)]


@contextmanager
def served(twin):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def answer(self):
            path, _, query = self.path.partition("?")
            headers = {name.lower(): value for name, value in self.headers.items()}
            body = self.rfile.read(int(headers.get("content-length", 0)))
            response = twin.handle(Request(self.command, path, query, headers, body, url))
            if response.drop:
                self.close_connection = True
                return
            self.send_response(response.status)
            for name, value in (response.headers | {"content-length": len(response.body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.body)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield url
    finally:
        server.shutdown()
        server.server_close()
