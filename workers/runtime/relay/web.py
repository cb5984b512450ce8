"""HTTP/1.1 over relayed streams: as a server for the app's outbound calls, and as a client of the app."""

import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from http import HTTPStatus

import h11

from app.twin.wire import Request, Response
from workers.runtime.relay.tls import Connection

MAX_BODY = 32 * 2**20
FRAMING = {"content-length", "transfer-encoding", "connection"}
REASONS = {status.value: status.phrase for status in HTTPStatus}


def serve(connection: Connection, scheme: str, host: str, answer: Callable[[Request], Response]) -> None:
    """Answer requests until the app hangs up, or an answer says to drop the connection."""
    machine = h11.Connection(h11.SERVER, max_incomplete_event_size=1 << 17)
    try:
        while isinstance(head := _next(machine, connection.read), h11.Request):
            if machine.they_are_waiting_for_100_continue:
                connection.write(_wire(machine, h11.InformationalResponse(status_code=100, headers=[])))
            headers = _merged(head.headers)
            path, _, query = head.target.decode("latin-1").partition("?")
            base_url = f"{scheme}://{headers.get('host', host).removesuffix(':443').removesuffix(':80')}"
            body = _unzipped(headers, _body(machine, connection.read), is_an_object="x-amz-date" in headers)
            response = answer(Request(head.method.decode(), path, query, headers, body, base_url))
            if response.drop:
                return
            connection.write(_response(machine, response, head.method == b"HEAD"))
            if machine.our_state is not h11.DONE:
                return
            machine.start_next_cycle()
    except h11.RemoteProtocolError:
        return


def exchange(request: Request, host: str, write: Callable[[bytes], None], read: Callable[[], bytes]) -> Response:
    """Status 0 if the app hangs up, or doesn't speak HTTP."""
    machine = h11.Connection(h11.CLIENT, max_incomplete_event_size=1 << 18)
    headers = _lines({"host": host, **request.headers})
    if request.body or request.method not in ("GET", "HEAD"):
        headers.append((b"content-length", b"%d" % len(request.body)))
    try:
        head = h11.Request(method=request.method, target=request.target, headers=[*headers, (b"connection", b"close")])
        write(_wire(machine, head, h11.Data(data=request.body), h11.EndOfMessage()))
        while isinstance(answer := _next(machine, read), h11.InformationalResponse):
            pass
        if not isinstance(answer, h11.Response):
            return Response(0)
        said = _merged(answer.headers)
        return Response(answer.status_code, said, _unzipped(said, _body(machine, read)))
    except (h11.ProtocolError, UnicodeError):
        return Response(0)


def _unzipped(headers: dict[str, str], body: bytes, *, is_an_object: bool = False) -> bytes:
    """Takes the header off too. An object for S3 is stored as it comes."""
    if headers.get("content-encoding") == "gzip" and not is_an_object:
        with suppress(zlib.error):
            body = zlib.decompressobj(wbits=31).decompress(body, MAX_BODY)
            del headers["content-encoding"]
    return body


def _response(machine: h11.Connection, response: Response, head_only: bool) -> bytes:
    headers = _lines(response.headers)
    bodiless = response.status in (204, 304)
    if not bodiless:
        headers.append((b"content-length", b"%d" % len(response.body)))
    head = h11.Response(status_code=response.status, headers=headers, reason=REASONS.get(response.status, ""))
    return _wire(machine, head, h11.Data(data=b"" if head_only or bodiless else response.body), h11.EndOfMessage())


def _next(machine: h11.Connection, read: Callable[[], bytes]) -> object:
    while (event := machine.next_event()) is h11.NEED_DATA:
        machine.receive_data(read())
    return event


def _body(machine: h11.Connection, read: Callable[[], bytes]) -> bytes:
    body = bytearray()
    while isinstance(event := _next(machine, read), h11.Data):
        body += event.data
        if len(body) > MAX_BODY:
            raise h11.RemoteProtocolError("the body is too large")
    return bytes(body)


def _wire(machine: h11.Connection, *events: h11.Event) -> bytes:
    return b"".join(machine.send(event) or b"" for event in events)


def _lines(headers: dict[str, str]) -> list[tuple[bytes, bytes]]:
    kept = ((name, values) for name, values in headers.items() if name not in FRAMING)
    return [(name.encode(), value.strip().encode()) for name, values in kept for value in values.split("\n")]


def _merged(lines: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in lines:
        name, value = raw_name.decode(), raw_value.decode("latin-1")
        headers[name] = headers[name] + ("\n" if name == "set-cookie" else ", ") + value if name in headers else value
    return headers
