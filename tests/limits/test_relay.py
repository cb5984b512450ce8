"""Limits on what comes out of a container. Each sender would go on for ever."""

import gzip
import itertools
from types import SimpleNamespace

import pytest

from app.twin.wire import Response
from benchmarks.fuzzing.parsers import relay
from tests.limits.table import limit, lower
from workers.inside.supervisor import frames
from workers.runtime.container import Stream
from workers.runtime.relay import smtp, web

MIB = b"a" * 2**20


def sender(*first, then=b""):
    pieces, said = itertools.chain(first, itertools.repeat(then)), []
    return SimpleNamespace(read=lambda: next(pieces), write=said.append, said=said)


def mails_from(connection):
    taken = []
    smtp.Session(connection, None, lambda mail: not taken.append(mail)).serve()
    return taken


def test_an_http_body():
    head, answered = b"POST / HTTP/1.1\r\nhost: a\r\ncontent-length: %d\r\n\r\n" % 2**50, []
    assert limit("workers.runtime.relay.web.MAX_BODY") < 2**50
    web.serve(sender(head, then=MIB), "https", "a", answered.append)
    assert answered == []


def test_a_zipped_body_is_unpacked_up_to_the_limit(monkeypatch):
    lower(monkeypatch, "workers.runtime.relay.web.MAX_BODY", 2**16)
    body, asked = gzip.compress(MIB), []
    head = b"POST / HTTP/1.1\r\nhost: a\r\ncontent-encoding: gzip\r\ncontent-length: %d\r\n\r\n" % len(body)
    web.serve(sender(head + body), "https", "a", lambda request: asked.append(request.body) or Response(200))
    assert asked == [MIB[: 2**16]]


def test_a_mail():
    connection = sender(b"DATA\r\n", then=MIB)
    assert mails_from(connection) == []
    assert connection.said[-1].startswith(
        b"552 The message is over the %d" % (limit("workers.runtime.relay.smtp.MAX_MESSAGE") >> 20)
    )


def test_a_mails_recipients_and_headers():
    most, longest = limit("workers.runtime.relay.smtp.MAX_RECIPIENTS"), limit("workers.runtime.relay.smtp.MAX_HEADER")
    connection = sender(b"RCPT TO:<a@example.com>\r\n" * (most + 1), b"DATA\r\nSubject: " + MIB + b"\r\n\r\n.\r\n")
    (mail,) = mails_from(connection)
    assert (len(mail.recipients), len(mail.subject), connection.said[most + 1][:3]) == (most, longest, b"452")


def test_a_frame_is_refused_by_its_header():
    length = limit("workers.inside.supervisor.frames.MAX_PAYLOAD")
    assert frames.Reader().feed(frames.HEADER.pack(frames.DATA, 2, length)) == []
    with pytest.raises(ValueError, match="malformed"):
        frames.Reader().feed(frames.HEADER.pack(frames.DATA, 2, length + 1))


def test_announced_connections(monkeypatch):
    lower(monkeypatch, "workers.runtime.container.MAX_STREAMS", 2)
    opening = frames.pack({"service": "https", "host": "a"})
    with pytest.raises(ValueError, match="too many connections"):
        relay(b"".join(frames.frame(frames.OPEN, number, opening) for number in (2, 4, 6, 8)))


def test_unread_data():
    stream, most = Stream(None, 1), limit("workers.runtime.container.MAX_UNREAD") // len(MIB)
    for _ in range(2 * most):
        stream.deliver(MIB)
    assert len(list(iter(stream.read, b""))) == most - 1
