"""As much of an SMTP server as a mail library needs. Any login is accepted."""

import email
import email.policy
import re
from collections.abc import Callable

from app.proof.ports import Mail
from workers.relay.tls import Connection

MAX_MESSAGE = 25 * 2**20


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
        elif verb == "RCPT" and len(self._recipients) < 1000:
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
        message = email.message_from_bytes(data, policy=email.policy.default)
        body = message.get_body(("plain", "html"))
        try:
            text = body.get_content() if body else ""
        except LookupError:
            text = data.decode(errors="replace")
        mail = Mail(self._sender, tuple(self._recipients), str(message["subject"] or ""), text.replace("\r\n", "\n"))
        self._say("250 Queued" if self._take(mail) else "451 Try again later")

    def _until(self, end: bytes) -> bytes:
        while (at := self._buffer.find(end)) < 0:
            data = self._connection.read()
            if not data or len(self._buffer) > MAX_MESSAGE:
                raise EOFError
            self._buffer += data
        found = bytes(self._buffer[:at])
        del self._buffer[: at + len(end)]
        return found

    def _say(self, reply: str) -> None:
        self._connection.write(reply.encode() + b"\r\n")


def _address(argument: str) -> str:
    found = re.search(r"<([^>]*)>|:\s*(\S+)", argument.replace(":<", " <").replace(": <", " <"))
    return (found[1] or found[2] or "") if found else ""
