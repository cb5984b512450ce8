"""As much of an SMTP server as a mail library needs. Any login is accepted."""

import email
import email.policy
import re
from collections.abc import Callable
from typing import Any

from app.proof.ports import Mail
from workers.runtime.relay.tls import Connection

MAX_MESSAGE = 25 * 2**20
MAX_RECIPIENTS = 1000
MAX_HEADER = 998


class Session:
    def __init__(
        self, connection: Connection, start_tls: Callable[[Connection], Connection] | None, take: Callable[[Mail], bool]
    ) -> None:
        self._connection, self._start_tls, self._take = connection, start_tls, take
        self._buffer = bytearray()
        self._sender = ""
        self._recipients: list[str] = []

    def serve(self) -> None:
        self._say("220 twinproof ESMTP")
        try:
            while (line := self._until(b"\n").decode(errors="replace").strip()).upper() != "QUIT":
                verb, _, argument = line.partition(" ")
                self._obey(verb.upper(), argument)
            self._say("221 Bye")
        except EOFError:
            return

    def _obey(self, verb: str, argument: str) -> None:
        if verb == "EHLO":
            offers = ["twinproof", "8BITMIME", "SMTPUTF8", *(["STARTTLS"] if self._start_tls else [])]
            self._say("".join(f"250-{offer}\r\n" for offer in offers) + "250 AUTH PLAIN LOGIN")
        elif verb == "STARTTLS" and self._start_tls:
            self._say("220 Go ahead")
            self._connection, self._start_tls = self._start_tls(self._connection), None
        elif verb == "AUTH":
            self._log_in(argument.split())
        elif verb == "DATA":
            self._receive()
        elif verb in ("MAIL", "RSET"):
            self._sender, self._recipients = _address(argument), []
            self._say("250 OK")
        elif verb == "RCPT" and len(self._recipients) >= MAX_RECIPIENTS:
            self._say("452 Too many recipients")
        elif verb == "RCPT":
            self._recipients.append(_address(argument))
            self._say("250 OK")
        else:
            self._say("250 OK" if verb in ("HELO", "NOOP") else "502 Not implemented")

    def _log_in(self, words: list[str]) -> None:
        prompts = ["VXNlcm5hbWU6", "UGFzc3dvcmQ6"] if words[:1] and words[0].upper() == "LOGIN" else [""]
        for prompt in prompts[max(0, len(words) - 1) :]:
            self._say(f"334 {prompt}")
            self._until(b"\n")
        self._say("235 Authenticated")

    def _receive(self) -> None:
        self._say("354 Go ahead")
        self._buffer[:0] = b"\r\n"
        data = self._until(b"\r\n.\r\n").replace(b"\r\n..", b"\r\n.")[2:]
        mail = Mail(self._sender, tuple(self._recipients), *_subject_and_text(data))
        self._say("250 Queued" if self._take(mail) else "451 Try again later")

    def _until(self, end: bytes) -> bytes:
        searched = 0
        while (at := self._buffer.find(end, searched)) < 0:
            if len(self._buffer) > MAX_MESSAGE:
                self._say(f"552 The message is over the {MAX_MESSAGE >> 20} MiB limit")
                raise EOFError
            if not (data := self._connection.read()):
                raise EOFError
            searched = max(0, len(self._buffer) - len(end))
            self._buffer += data
        found = bytes(self._buffer[:at])
        del self._buffer[: at + len(end)]
        return found

    def _say(self, reply: str) -> None:
        self._connection.write(reply.encode() + b"\r\n")


class _ShortHeaders(email.policy.EmailPolicy):
    """The standard library takes quadratic time over one header."""

    def header_fetch_parse(self, name: str, value: str) -> Any:
        return super().header_fetch_parse(name, value[:MAX_HEADER])


def _subject_and_text(data: bytes) -> tuple[str, str]:
    """A mail that can't be taken apart still counts, with its source as its text."""
    subject = ""
    try:
        message: Any = email.message_from_bytes(data, policy=_ShortHeaders())
        subject = str(message["subject"] or "")
        body = message.get_body(("plain", "html"))
        text = body.get_content() if body else ""
    except (LookupError, ValueError, AttributeError, RecursionError):
        text = data.decode(errors="replace")
    return subject, text.replace("\r\n", "\n").encode(errors="replace").decode()


def _address(argument: str) -> str:
    found = re.search(r"<([^<>]*)>|:\s*(\S+)", argument.replace(":<", " <").replace(": <", " <"))
    return (found[1] or found[2] or "") if found else ""
