"""The opening of `twinproof mcp`, which is answered from a recording while the SDK loads."""

import json
import os
import subprocess

import pytest

from app.mcp import recording
from app.mcp.opening import RECORDED, Wire
from tests.mcp.clients import over_stdio

OPENINGS = recording.openings()
HELLO, READY, LIST = OPENINGS["2025-11-25"]


def lines(messages):
    return [json.dumps(message) + "\n" for message in messages]


def opened(tmp_path, sent):
    """The ids that were answered early, and the lines that the SDK would then read."""
    (tmp_path / "in").write_text("".join(sent))
    with open(tmp_path / "in", "rb") as incoming, open(tmp_path / "out", "wb") as outgoing:
        wire = Wire(incoming, outgoing)
        wire.answer_opening()
        passed_on = list(iter(wire.readline, ""))
    return [json.loads(line)["id"] for line in (tmp_path / "out").read_text().splitlines()], passed_on


def test_the_recording_is_what_the_sdk_answers_today():
    assert json.loads(RECORDED.read_text()) == recording.record(), "run: python -m app.mcp.recording"


@pytest.mark.parametrize(
    ("sent", "answered"),
    [
        *((lines(messages), [1, 2]) for messages in OPENINGS.values()),
        (lines([HELLO, READY, LIST, LIST | {"id": 3}]), [1, 2]),
        (lines([LIST]), []),
        (lines([HELLO, HELLO | {"id": 2}]), [1]),
        (lines([HELLO | {"id": True}]), []),
        (lines([HELLO | {"params": HELLO["params"] | {"protocolVersion": "1999-01-01"}}, READY, LIST]), []),
        (lines([HELLO | {"params": HELLO["params"] | {"clientInfo": None}}]), []),
        (lines([HELLO, READY, LIST | {"params": {"cursor": "x"}}]), [1]),
        (["not json\n", *lines([HELLO])], []),
        ([*lines([HELLO]), '{"cut": '], [1]),
    ],
)
def test_only_a_usual_opening_is_answered_early_and_the_sdk_sees_every_line(tmp_path, sent, answered):
    assert opened(tmp_path, sent) == (answered, sent)


def test_a_client_that_pauses_is_left_to_the_sdk(tmp_path, monkeypatch):
    monkeypatch.setattr("app.mcp.opening._PATIENCE_SECONDS", 0.01)
    reading, writing = os.pipe()
    with open(reading, "rb") as incoming, open(writing, "wb", 0) as client, open(tmp_path / "out", "wb") as outgoing:
        client.write(b'{"half": ')
        (wire := Wire(incoming, outgoing)).answer_opening()
        client.write(b"1}\n")
        assert wire.readline() == '{"half": 1}\n'


def test_each_request_is_answered_once_and_the_session_goes_on(tmp_path):
    target = over_stdio(tmp_path, tmp_path / "home", tmp_path / "cache")
    call = {"jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": {"name": "list_specs"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([target["command"], "mcp"], env=target["env"], **pipes) as process:
        print(*lines([HELLO, READY, LIST, call]), sep="", end="", file=process.stdin, flush=True)
        answers = [json.loads(process.stdout.readline()) for _ in range(3)]
        process.stdin.close()
        assert process.stdout.read() == ""
    assert [answer["id"] for answer in answers] == [1, 2, 3]
    assert "stripe" in answers[2]["result"]["content"][0]["text"]
