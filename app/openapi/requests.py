"""Decodes and validates a request to an imported API, and encodes one for a workflow."""

from typing import Any

import orjson
from python_multipart.multipart import FormParser, parse_options_header

from app.openapi.checking import Problem, ValueReader
from app.openapi.endpoints import Endpoint, Parameter
from app.openapi.schemas import Schemas
from app.providers.stripe import forms
from app.twin.objects import Json
from app.twin.params import encode_form, flat_form, json_body
from app.twin.refusals import ApiError, Refusal
from app.twin.wire import Request

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
# OpenAPI says to ignore header parameters of these names.
IGNORED_HEADERS = ("accept", "content-type", "authorization")
MAX_PARTS = 1000
_BOUNDARY = "twinproof-part"


def read_query(schemas: Schemas, endpoint: Endpoint, request: Request) -> Json:
    """The declared query parameters, typed. Declared headers are checked on the way."""
    flat, reader, query = flat_form(request.query), ValueReader(schemas, from_text=True), {}
    given = _form(request.query) | flat
    for parameter in endpoint.located("query"):
        value = given.get(parameter.name)
        if isinstance(value, str) and "," in value and schemas.forms(parameter.schema)[0].get("type") == "array":
            value = value.split(",")
        # An exploded object arrives under its members' names.
        if value is not None or not schemas.properties(parameter.schema):
            query[parameter.name] = _parameter(reader, parameter, value)
    for parameter in endpoint.located("header"):
        if parameter.name.lower() not in IGNORED_HEADERS:
            _parameter(reader, parameter, request.headers.get(parameter.name.lower()))
    return {name: value for name, value in query.items() if value is not None}


def read_body(schemas: Schemas, endpoint: Endpoint, request: Request) -> Any:
    if not endpoint.bodies:
        return {}
    if not request.body.strip():
        if endpoint.body_required and not schemas.first(endpoint.body, "object"):
            raise Refusal("missing", "The request body is required.")
        return _accepted(ValueReader(schemas).read(endpoint.body, {})) if endpoint.body_required else {}
    header = request.headers.get("content-type", "")
    media = _declared_media(endpoint, header.partition(";")[0].strip().lower())
    if media == FORM:
        value = _form(request.body.decode(errors="replace"))
    elif media == MULTIPART:
        value = _multipart(header, request.body)
    elif "json" in media or (media == "*/*" and "json" in header):
        value = json_body(request.body)
    else:
        return request.body.decode(errors="replace")
    return _accepted(ValueReader(schemas, from_text=media in (FORM, MULTIPART)).read(endpoint.bodies[media], value))


def encode_query(values: Json) -> str:
    nested = {name: value for name, value in values.items() if _is_nested(value)}
    flat = {name: value for name, value in values.items() if name not in nested}
    return "&".join(filter(None, (encode_form(flat), forms.encode(nested))))


def encode_body(endpoint: Endpoint | None, body: Any) -> tuple[str, bytes]:
    media = next(iter(endpoint.bodies), "") if endpoint else ""
    if media == FORM and isinstance(body, dict):
        return media, encode_query(
            {name: value or "{}" if value == {} else value for name, value in body.items()}
        ).encode()
    if media == MULTIPART and isinstance(body, dict):
        parts = [
            f'--{_BOUNDARY}\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n'
            f"{value if isinstance(value, str) else orjson.dumps(value).decode()}\r\n"
            for name, value in body.items()
        ]
        return f"{media}; boundary={_BOUNDARY}", f"{''.join(parts)}--{_BOUNDARY}--\r\n".encode()
    if "json" in media or media in ("", "*/*"):
        return media if "json" in media else "application/json", orjson.dumps(body)
    return media, str(body).encode()


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(isinstance(item, dict | list) for item in value))


def _declared_media(endpoint: Endpoint, media: str) -> str:
    for candidate in (media, f"{media.partition('/')[0]}/*", "*/*"):
        if candidate in endpoint.bodies:
            return candidate
    preferred = next(iter(endpoint.bodies))
    if not media or ("json" in media and "json" in preferred):
        return preferred
    raise ApiError(415, "unsupported_media_type", f"Send the body as {' or '.join(endpoint.bodies)}, not {media[:80]}.")


def _form(text: str) -> Json:
    return forms.decode(text) | {name: value for name, value in flat_form(text).items() if "[" not in name}


def _multipart(header: str, body: bytes) -> Json:
    """A file is kept as its name."""
    fields: dict[str, list[str]] = {}

    def keep(name: bytes | None, value: bytes | None) -> None:
        fields.setdefault((name or b"").decode(errors="replace"), []).append((value or b"").decode(errors="replace"))

    try:
        if not (boundary := parse_options_header(header)[1].get(b"boundary")):
            raise Refusal("malformed", "The multipart body has no boundary.")
        if body.count(b"--" + boundary) - 1 > MAX_PARTS:
            raise Refusal("malformed", f"The multipart body has more than {MAX_PARTS:,} parts.")
        parser = FormParser(
            MULTIPART,
            on_field=lambda field: keep(field.field_name, field.value),
            on_file=lambda file: keep(file.field_name, file.file_name),
            boundary=boundary,
            config={"MAX_MEMORY_FILE_SIZE": len(body)},
        )
        body = body if b"\r\n" in body else body.replace(b"\n", b"\r\n")
        parser.write(body[max(0, body.find(b"--" + boundary)) :])
        parser.finalize()
    except ValueError as error:
        raise Refusal("malformed", f"The multipart body can't be read: {str(error)[:200]}.") from error
    return _form(encode_form(fields))


def _parameter(reader: ValueReader, parameter: Parameter, value: Any) -> Any:
    if value is None:
        return _accepted(Problem("is required", (parameter.name,))) if parameter.required else None
    result = reader.read(parameter.schema, value)
    return _accepted(result.under(parameter.name) if isinstance(result, Problem) else result)


def _accepted(result: Any) -> Any:
    if not isinstance(result, Problem):
        return result
    name = ".".join(result.path)[:200]
    reason: Any = "missing" if result.text == "is required" else "invalid"
    raise Refusal(reason, f"{name or 'The request body'} {result.text}.", param=name or None)
