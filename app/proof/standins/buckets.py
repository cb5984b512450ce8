"""Object storage, as S3 speaks it. Every bucket exists, and every credential is good."""

import hashlib
import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote
from xml.sax.saxutils import escape, unescape

from app.twin.wire import Request, Response

MAX_HELD_BYTES = 64 * 2**20
_SIGNED_FOR_S3 = re.compile(r"Credential=[^,&]*/s3/aws4_request")
_BUCKET_IN_HOST = re.compile(r"(.+?)\.(s3[.-].*|\w+\.r2\.cloudflarestorage\.com|\w+\.digitaloceanspaces\.com)")


class Held(NamedTuple):
    content: bytes
    kind: str

    @property
    def tag(self) -> str:
        return f'"{hashlib.md5(self.content, usedforsecurity=False).hexdigest()}"'


class Buckets:
    def __init__(self) -> None:
        self._held: dict[str, Held] = {}
        """By `bucket/key`, the oldest first."""

    def answer(self, request: Request) -> Response | None:
        if _SIGNED_FOR_S3.search(request.headers.get("authorization", "") + unquote(request.query)):
            return self._s3(request)
        return None

    def _s3(self, request: Request) -> Response:
        hosted = _BUCKET_IN_HOST.fullmatch(request.host)
        bucket, _, key = ((hosted[1] if hosted else "") + unquote(request.path)).lstrip("/").partition("/")
        name, query = f"{bucket}/{key}", dict(parse_qsl(request.query, keep_blank_values=True))
        kind = request.headers.get("content-type", "binary/octet-stream")
        match request.method:
            case "POST" if "delete" in query:
                keys = re.findall(r"<Key>(.*?)</Key>", request.body.decode(errors="replace"))
                for each in keys:
                    self._held.pop(f"{bucket}/{unescape(each)}", None)
                return _xml("DeleteResult", "".join(f"<Deleted><Key>{each}</Key></Deleted>" for each in keys))
            case "POST" if "uploads" in query:
                return _xml("InitiateMultipartUploadResult", _elements(Bucket=bucket, Key=key, UploadId="standin"))
            case "POST":
                parts = sorted(part for part in self._held if part.startswith(f"\0{name}\0"))
                whole = self._keep(name, Held(b"".join(self._held.pop(part).content for part in parts), kind))
                location = request.base_url + request.path
                return _xml("CompleteMultipartUploadResult", _elements(Location=location, Key=key, ETag=whole.tag))
            case "PUT" if source := request.headers.get("x-amz-copy-source"):
                original = self._held.get(unquote(source).lstrip("/"))
                return (
                    _xml("CopyObjectResult", _elements(ETag=self._keep(name, original).tag)) if original else _absent()
                )
            case "PUT" if key and not query.keys() & {"acl", "tagging"}:
                name = f"\0{name}\0{query['partNumber']:0>5}" if "partNumber" in query else name
                return Response(200, {"etag": self._keep(name, Held(_unchunked(request), kind)).tag})
            case "DELETE":
                self._held.pop(name, None)
                return Response(204)
            case "GET" | "HEAD" if key:
                return self._download(name) or _absent()
            case "GET":
                found = self._under(bucket, query.get("prefix", ""))
                listed = (_elements(Key=key, Size=len(held.content), ETag=held.tag) for key, held in found.items())
                head = _elements(Name=bucket, KeyCount=len(found), IsTruncated="false")
                return _xml("ListBucketResult", head + "".join(f"<Contents>{each}</Contents>" for each in listed))
        return Response(200)

    def _keep(self, name: str, held: Held) -> Held:
        self._held.pop(name, None)
        self._held[name] = held
        while sum(len(each.content) for each in self._held.values()) > MAX_HELD_BYTES:
            del self._held[next(iter(self._held))]
        return held

    def _download(self, name: str) -> Response | None:
        held = self._held.get(name)
        return held and Response(200, {"content-type": held.kind, "etag": held.tag}, held.content)

    def _under(self, bucket: str, prefix: str) -> dict[str, Held]:
        names = sorted(name for name in self._held if name.startswith(f"{bucket}/{prefix}"))
        return {name[len(bucket) + 1 :]: self._held[name] for name in names}


def _unchunked(request: Request) -> bytes:
    """AWS's SDKs wrap a body in chunks of their own, which end in its checksum."""
    if "aws-chunked" not in request.headers.get("content-encoding", ""):
        return request.body
    chunks, at = [], 0
    while (head := re.compile(rb"([0-9a-fA-F]{1,8})[^\r]*\r\n").match(request.body, at)) and (size := int(head[1], 16)):
        chunks.append(request.body[head.end() : head.end() + size])
        at = head.end() + size + 2
    return b"".join(chunks)


def _elements(**values: object) -> str:
    return "".join(f"<{name}>{escape(str(value))}</{name}>" for name, value in values.items())


def _xml(root: str, content: str, status: int = 200) -> Response:
    text = f'<?xml version="1.0" encoding="UTF-8"?><{root}>{content}</{root}>'
    return Response(status, {"content-type": "application/xml"}, text.encode())


def _absent() -> Response:
    return _xml("Error", _elements(Code="NoSuchKey", Message="The specified key does not exist."), 404)
