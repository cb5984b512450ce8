"""The official Python and TypeScript clients behind one blocking interface."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import anyio
import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from app.tools import account


class Session:
    def __init__(self, send):
        self.send, self.called, self.progress = send, set(), []
        self.tools = {tool["name"]: tool for tool in send()["tools"]}

    def attempt(self, tool, **arguments):
        """Whether the tool failed, and its text."""
        result = self.send(tool, arguments)
        assert "thrown" not in result, result
        self.progress += result["progress"]
        text = result["content"][0]["text"]
        if result.get("structuredContent") is not None:
            assert result["structuredContent"] == json.loads(text)
        return bool(result.get("isError")), text

    def __call__(self, tool, **arguments):
        failed, text = self.attempt(tool, **arguments)
        assert not failed, text
        self.called.add(tool)
        return json.loads(text)

    def refusal(self, tool, **arguments):
        failed, text = self.attempt(tool, **arguments)
        assert failed, text
        return text


def over_http(server, email="agent@example.com"):
    key = account.create_key(server.owner(email), "test").api_key
    return {"url": f"{server.url}/mcp/v1", "headers": {"authorization": f"Bearer {key}"}}


def over_stdio(folder, home, cache, **env):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("TWINPROOF_", "FETCHSANDBOX_"))}
    own = {"TWINPROOF_HOME": str(home), "TWINPROOF_CACHE": str(cache), "TWINPROOF_PORT": "0"}
    command = str(Path(sys.executable).with_name("twinproof"))
    return {"command": command, "args": ["mcp"], "cwd": str(folder), "env": kept | own | env}


@asynccontextmanager
async def _connected(target, auth, mode):
    async with httpx2.AsyncClient(headers=target.get("headers"), auth=auth, timeout=500, trust_env=False) as http:
        if "url" in target:
            transport = streamable_http_client(target["url"], http_client=http)
        else:
            transport = stdio_client(StdioServerParameters(**target), errlog=sys.__stderr__)
        async with Client(transport, mode=mode) as client:
            yield client


@contextmanager
def python_client(target, *, auth=None, mode="auto"):
    async def send(name, arguments, cancel_on):
        if name is None:
            return (await client.list_tools()).model_dump(by_alias=True)
        progress = []

        async def on_progress(count, total, message):
            progress.append(message)
            if message == cancel_on:
                scope.cancel()

        with anyio.CancelScope() as scope:
            result = await client.call_tool(name, arguments, progress_callback=on_progress)
            return result.model_dump(by_alias=True) | {"progress": progress}
        return {"thrown": "cancelled"}

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(_connected(target, auth, mode)) as client:
        yield Session(lambda name=None, arguments=None, cancel_on=None: portal.call(send, name, arguments, cancel_on))


@contextmanager
def typescript_client(node_project, target):
    answers, lock = [], threading.Lock()

    def send(name=None, arguments=None, cancel_on=None):
        with lock:
            request = {"id": len(answers), "name": name, "args": arguments, "cancelOn": cancel_on}
            answers.append(answer := Future())
            print(json.dumps(request), file=bridge.stdin, flush=True)
        return answer.result(500)

    def read():
        for line in bridge.stdout:
            message = json.loads(line)
            answers[message["id"]].set_result(message["result"])
        for answer in answers:
            if not answer.done():
                answer.set_exception(EOFError("the client exited"))

    # The environment is passed as such: an argument would show it to every process of the machine.
    env = target.get("env")
    command = ["node", node_project / "bridge.mjs", json.dumps(target | {"env": None})]
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as bridge:
        reader = threading.Thread(target=read)
        reader.start()
        try:
            yield Session(send)
        finally:
            bridge.stdin.close()
            reader.join()
