"""Does what it is asked to, with the standard library alone, so that tests can see what a container allows."""

import ctypes
import json
import os
import socket
import sys
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

notes = []


def read(path):
    with open(path) as file:
        return file.read()


def write(path, megabytes=0):
    with open(path, "wb") as file:
        for _ in range(megabytes):
            file.write(bytes(2**20))


def connect(port):
    socket.create_connection(("127.0.0.1", port), timeout=5).close()


def fetch(url):
    return json.load(urllib.request.urlopen(url))


def note(text):
    notes.append(text)


def facts():
    refused = ctypes.CDLL(None).unshare(0x10000000) != 0
    status = dict(line.split(":\t") for line in read("/proc/self/status").splitlines() if ":\t" in line)
    return {"uid": os.getuid(), "env": dict(os.environ), "caps": int(status["CapEff"], 16), "confined": refused}


def fork_forever():
    while True:
        try:
            if os.fork() == 0:
                time.sleep(3600)
        except OSError:
            time.sleep(3600)


def share_memory(megabytes, children):
    held = b"x" * (megabytes * 2**20)
    for _ in range(children):
        if os.fork() == 0:
            time.sleep(3600)
    return len(held)


def eat_memory():
    held = []
    while True:
        held.append(b"x" * 2**24)


def flood():
    while True:
        sys.stdout.write("x" * 65535 + "\n")


def spin():
    while True:
        pass


def crash():
    print("the last words", flush=True)
    os._exit(3)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        arguments = json.loads(self.rfile.read(int(self.headers["content-length"])))
        try:
            outcome = {"result": globals()[self.path[1:]](**arguments)}
        except OSError as error:
            outcome = {"error": type(error).__name__, "errno": error.errno}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(outcome).encode())


ThreadingHTTPServer(("127.0.0.1", 4567), Handler).serve_forever()
