"""The APIs of OpenAI, Anthropic and Gemini. The text is always the same; JSON follows the schema asked for."""

import base64
import re
import struct
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import orjson

from app.proof.standins.answers import as_json, fields_of
from app.twin.pixel import PIXEL
from app.twin.wire import Request, Response

TEXT = "This is a stand-in's answer."
CREATED = 1_700_000_000
_LONGEST_VECTOR = 4096
_LONGEST_LIST = 16
_DEEPEST = 6
_BY_FORMAT = {"date": "2024-01-01", "date-time": "2024-01-01T00:00:00Z", "email": "someone@example.com"}
_BY_FORMAT |= {"uri": "https://example.com/", "uuid": "00000000-0000-4000-8000-000000000000"}

Body = Mapping[str, Any]


def answer(request: Request) -> Response | None:
    body = fields_of(request) if request.method == "POST" else {}
    if request.path.endswith("/audio/transcriptions"):
        return as_json({"text": TEXT})
    if request.path.endswith("/messages") and "anthropic-version" in request.headers:
        make: Callable[[Body], Response] | None = _message
    elif request.path.endswith((":generateContent", ":streamGenerateContent")):
        make = partial(_candidate, is_streamed="alt=sse" in request.query)
    elif body.keys() & {"model", "input", "prompt", "messages"}:
        make = next((make for ending, make in _OPENAI.items() if request.path.endswith(ending)), None)
    else:
        make = None
    try:
        return make(body) if make else None
    except (AttributeError, KeyError, IndexError, TypeError, ValueError):
        error = {"type": "invalid_request_error", "message": "The request is malformed."}
        return as_json({"type": "error", "error": error}, 400)


def _chat(body: Body) -> Response:
    message: dict[str, Any] = {"role": "assistant", "content": None, "refusal": None}
    if tool := _forced_tool(body):
        function = {"name": tool["name"], "arguments": _dumped(instance(tool.get("parameters", {})))}
        message["tool_calls"] = [{"index": 0, "id": "call_standin", "type": "function", "function": function}]
    else:
        message["content"] = _text(body, (body.get("response_format") or {}).get("json_schema", {}).get("schema"))
    head = {"id": "chatcmpl-standin", "created": CREATED, "model": body.get("model", "")}
    usage = {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20}
    ending = {"index": 0, "finish_reason": "tool_calls" if tool else "stop"}
    if not body.get("stream"):
        choice = {**ending, "message": message, "logprobs": None}
        return as_json({**head, "object": "chat.completion", "choices": [choice], "usage": usage})
    head["object"] = "chat.completion.chunk"
    first = {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]}
    return _stream([first, {**head, "choices": [{**ending, "delta": {}}], "usage": usage}], "data: [DONE]\n\n")


def _response(body: Body) -> Response:
    text = _text(body, (body.get("text") or {}).get("format", {}).get("schema"))
    part = {"type": "output_text", "text": text, "annotations": []}
    item: dict[str, Any]
    item = {"id": "msg_standin", "type": "message", "role": "assistant", "status": "completed", "content": [part]}
    if tool := _forced_tool(body):
        item = {"id": "fc_standin", "type": "function_call", "call_id": "call_standin", "status": "completed"}
        item |= {"name": tool["name"], "arguments": _dumped(instance(tool.get("parameters", {})))}
    usage: dict[str, Any] = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    whole: dict[str, Any]
    whole = {"id": "resp_standin", "object": "response", "created_at": CREATED, "model": body.get("model", "")}
    whole |= {"status": "completed", "output": [item], "usage": usage, "error": None, "incomplete_details": None}
    if not body.get("stream"):
        return as_json(whole)
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    writing = [
        {"type": "response.content_part.added", **place, "part": {**part, "text": ""}},
        {"type": "response.output_text.delta", **place, "delta": text, "logprobs": []},
        {"type": "response.output_text.done", **place, "text": text, "logprobs": []},
    ]
    events: list[Body] = [
        {"type": "response.created", "response": {**whole, "status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": item if tool else {**item, "content": []}},
        *([] if tool else writing),
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    return _stream({**event, "sequence_number": number} for number, event in enumerate(events))


def _message(body: Body) -> Response:
    if tool := _forced_tool(body):
        value = instance(tool.get("input_schema", {}))
        block = {"type": "tool_use", "id": "toolu_standin", "name": tool["name"], "input": value}
        empty, delta = {**block, "input": {}}, {"type": "input_json_delta", "partial_json": _dumped(value)}
    else:
        shape = (body.get("output_config") or {}).get("format") or body.get("output_format") or {}
        block = {"type": "text", "text": _text(body, shape.get("schema"))}
        empty, delta = {**block, "text": ""}, {**block, "type": "text_delta"}
    ending = {"stop_reason": "tool_use" if tool else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": 10, "output_tokens": 10}
    head = {"id": "msg_standin", "type": "message", "role": "assistant", "model": body.get("model", ""), "usage": usage}
    if not body.get("stream"):
        return as_json({**head, **ending, "content": [block]})
    return _stream(
        [
            {"type": "message_start", "message": {**head, **dict.fromkeys(ending), "content": []}},
            {"type": "content_block_start", "index": 0, "content_block": empty},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": usage},
            {"type": "message_stop"},
        ]
    )


def _candidate(body: Body, *, is_streamed: bool) -> Response:
    wishes = body.get("generationConfig") or {}
    # Its own dialect of JSON Schema has types in capitals.
    schema = re.sub(r'"type":"[A-Z]+"', lambda found: found[0].lower(), _dumped(wishes.get("responseSchema")))
    asked = {"messages": body["contents"], "system": [body.get("systemInstruction"), wishes.get("responseMimeType")]}
    content = {
        "role": "model",
        "parts": [{"text": _text(asked, wishes.get("responseJsonSchema") or orjson.loads(schema))}],
    }
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 10, "totalTokenCount": 20}
    whole = {"candidates": [{"index": 0, "content": content, "finishReason": "STOP"}], "usageMetadata": usage}
    return _stream([whole]) if is_streamed else as_json(whole)


def _embeddings(body: Body) -> Response:
    size = min(body.get("dimensions") or (3072 if "large" in body.get("model", "") else 1536), _LONGEST_VECTOR)
    vector = [size**-0.5] * size
    packed = base64.b64encode(struct.pack(f"<{size}f", *vector)).decode()
    value = packed if body.get("encoding_format") == "base64" else vector
    data = [{"object": "embedding", "index": number, "embedding": value} for number in range(_count(body))]
    usage = {"prompt_tokens": 10, "total_tokens": 10}
    return as_json({"object": "list", "model": body.get("model", ""), "data": data, "usage": usage})


def _moderation(body: Body) -> Response:
    results = [{"flagged": False, "categories": {}, "category_scores": {}}] * _count(body)
    return as_json({"id": "modr-standin", "model": body.get("model", ""), "results": results})


def _image(body: Body) -> Response:
    picture = {"url": "https://images.example.com/1.png", "b64_json": base64.b64encode(PIXEL).decode()}
    return as_json({"created": CREATED, "data": [picture]})


_OPENAI = {
    "/chat/completions": _chat,
    "/v1/responses": _response,
    "/embeddings": _embeddings,
    "/moderations": _moderation,
    "/images/generations": _image,
}


def _count(body: Body) -> int:
    given = body["input"]
    return len(given) if isinstance(given, list) and not isinstance(given[0], int) else 1


def _forced_tool(body: Body) -> Body | None:
    """A model that is free to answer in text does, so that a loop of tool calls ends."""
    given = body.get("tool_choice") or "auto"
    choice: Body = {"type": given} if isinstance(given, str) else given
    if choice["type"] in ("auto", "none"):
        return None
    name = choice.get("name") or choice.get("function", {}).get("name")
    tools = [tool.get("function", tool) for tool in body.get("tools", ())]
    return next((tool for tool in tools if "name" in tool and name in (None, tool["name"])), None)


def _text(body: Body, schema: Body | None) -> str:
    if schema is not None:
        return _dumped(instance(schema))
    asked = _dumped([body.get(part) for part in ("system", "instructions", "messages", "input")])
    if "json" not in asked.lower():
        return TEXT
    # A prompt that asks for JSON usually shows its keys, each with a sample or a type.
    samples: dict[str, Any] = {
        "[": [],
        "{": {},
        "true": True,
        "false": True,
        "boolean": True,
        "\\": TEXT,
        "string": TEXT,
    }
    shown = re.findall(r'\\"(\w+)\\"\s*:\s*<?(\w+|.)', asked)
    return _dumped({key: samples.get(start, 1) for key, start in shown})


def instance(schema: Any, root: Body | None = None, depth: int = 0) -> Any:
    """A small value that fits a JSON Schema."""
    if not isinstance(schema, dict) or depth > 3 * _DEEPEST:
        return None
    root = root or schema
    if "$ref" in schema:
        target: Any = root
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        return instance(target, root, depth + 1)
    if "const" in schema or schema.get("enum"):
        return schema["const"] if "const" in schema else schema["enum"][0]
    if branches := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return instance(branches[-1 if depth > _DEEPEST else 0], root, depth + 1)
    kind = schema.get("type", "object")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            return {name: instance(member, root, depth + 1) for name, member in schema.get("properties", {}).items()}
        case "array":
            length = min(max(schema.get("minItems", 0), 1), _LONGEST_LIST) if depth <= _DEEPEST else 0
            return [instance(schema.get("items"), root, depth + 1)] * length
        case "integer" | "number":
            return min(max(schema.get("minimum", 1), 1), schema.get("maximum", float("inf")))
        case "string":
            return _BY_FORMAT.get(schema.get("format", "")) or TEXT[: schema.get("maxLength")]
    return True if kind == "boolean" else None


def _dumped(value: Any) -> str:
    return orjson.dumps(value).decode()


def _stream(events: Iterable[Body], end: str = "") -> Response:
    lines = ((f"event: {e['type']}\n" if "type" in e else "") + f"data: {_dumped(e)}\n\n" for e in events)
    return Response(200, {"content-type": "text/event-stream"}, ("".join(lines) + end).encode())
