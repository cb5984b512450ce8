"""What the stand-ins' answers are made of."""

from typing import Any

import orjson

from app.twin.wire import Request, Response


def as_json(value: Any, status: int = 200) -> Response:
    return Response(status, {"content-type": "application/json"}, orjson.dumps(value))


def fields_of(request: Request) -> dict[str, Any]:
    """Empty unless the body is a JSON object."""
    try:
        body = orjson.loads(request.body)
    except orjson.JSONDecodeError:
        return {}
    return body if isinstance(body, dict) else {}
