"""Serves `module:app` or `module:factory()` from one process with threads, so that its memory can be read."""

import importlib
import os
import sys
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 128


def main() -> None:
    module, _, expression = sys.argv[1].partition(":")
    application = eval(expression or "application", vars(importlib.import_module(module)))
    make_server("127.0.0.1", int(os.environ["PORT"]), application, Server).serve_forever()


if __name__ == "__main__":
    main()
