"""Objects under /storage/v1: uploads, downloads, signed URLs and listings."""

import base64
import hashlib
import re
from email.parser import BytesParser
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote

import jwt

from app.providers.supabase import buckets
from app.providers.supabase.base import api, signed, verified
from app.providers.supabase.buckets import ADMIN, FILES, refuse
from app.twin.objects import Json, public
from app.twin.params import Params, json_body
from app.twin.refusals import ApiError
from app.twin.timing import HOUR, iso
from app.twin.wire import Response
from app.twin.world import World

OBJECT = "/storage/v1/object"
UPLOADS = ("objects.upload", "objects.replace", "objects.upload_signed")
"""Their bodies are not JSON."""

_KEY = re.compile(r"[A-Za-z0-9_/!.*'() &$=@;:+,?-]{1,1024}")
_PROJECT_SIZE_LIMIT = 50 * 2**20
_UPLOAD_URL_LASTS = 2 * HOUR


def _missing() -> ApiError:
    return refuse(404, "NoSuchKey", "Object not found", "not_found")


def _readable(w: World, claims: Json, bucket_id: str, name: str) -> Json:
    """What a policy hides is not found."""
    bucket = buckets.named(w, bucket_id)
    file = w.get(FILES, f"{bucket_id}/{name}")
    if file is None or not (bucket["public"] or buckets.permitted(w, claims, [file])):
        raise _missing()
    return file


def _sent(w: World) -> tuple[bytes, str, Any]:
    """An upload's bytes, their type and the caller's metadata, from a form or from the bare body."""
    request = w.request
    kind = request.headers.get("content-type", "application/octet-stream")
    if not kind.lower().startswith("multipart/form-data"):
        try:
            noted = base64.b64decode(request.headers.get("x-metadata", ""))
        except ValueError:
            noted = b""
        return request.body, kind, json_body(noted) if noted else {}
    form = BytesParser().parsebytes(f"content-type: {kind}\r\n\r\n".encode() + request.body)
    parts: list[Any] = [part for part in form.walk() if not part.is_multipart()]
    file = next((part for part in parts if part.get_filename() is not None), None)
    if file is None:
        raise refuse(400, "InvalidRequest", "No content provided")
    notes = [part for part in parts if part.get_param("name", header="content-disposition") == "metadata"]
    noted = notes[0].get_payload(decode=True) if notes else b""
    return file.get_payload(decode=True), file.get("content-type", "text/plain"), json_body(noted) if noted else {}


def _keep(w: World, claims: Json, key: str, content: bytes, kind: str, noted: Any, *, upsert: bool) -> Json:
    bucket_id, _, name = key.partition("/")
    bucket, earlier = buckets.named(w, bucket_id), w.get(FILES, key)
    if not _KEY.fullmatch(name):
        raise refuse(400, "InvalidKey", f"Invalid key: {name}")
    if not any(fnmatchcase(kind.partition(";")[0], allowed) for allowed in bucket["allowed_mime_types"] or "*"):
        raise refuse(415, "InvalidMimeType", f"mime type {kind} is not supported", "invalid_mime_type")
    if len(content) > (bucket["file_size_limit"] or _PROJECT_SIZE_LIMIT):
        raise refuse(413, "EntityTooLarge", "The object exceeded the maximum allowed size", "Payload too large")
    if earlier and not upsert:
        raise refuse(409, "KeyAlreadyExists", "The resource already exists", "Duplicate")
    now, tag = iso(w.now), f'"{hashlib.md5(content, usedforsecurity=False).hexdigest()}"'
    about = {"eTag": tag, "size": len(content), "mimetype": kind, "cacheControl": "max-age=3600", "lastModified": now}
    file = (earlier or {"id": w.uuid(), "bucket_id": bucket_id, "name": name, "created_at": now, "_key": key}) | {
        **dict.fromkeys(("owner", "owner_id"), claims.get("sub")),
        **dict.fromkeys(("updated_at", "last_accessed_at"), now),
        "metadata": about,
        "user_metadata": noted,
        "_content": base64.b64encode(content).decode(),
    }
    buckets.write_row(w, claims, file, replacing=earlier)
    return w.save(earlier, **file) if earlier else w.add(FILES, file)


def _download(file: Json) -> Response:
    headers = {"content-type": file["metadata"]["mimetype"], "etag": file["metadata"]["eTag"]}
    return Response(200, headers, base64.b64decode(file["_content"]))


def _token(w: World, key: str, seconds: int, **claims: Any) -> str:
    now = int(w.wall())
    return signed({"url": key, "iat": now, "exp": now + seconds} | claims, w.settings["jwt_secret"])


def _granted(w: World, p: Params, key: str, *, upload: bool) -> Json:
    try:
        claims = verified(w, p.needed("token"))
    except jwt.InvalidTokenError as error:
        raise ApiError(400, "InvalidJWT", str(error)) from error
    if claims.get("url") != key or ("upsert" in claims) != upload:
        raise ApiError(400, "InvalidSignature", "Invalid signature")
    return claims


@api(f"POST {OBJECT}/{{bucket}}/{{name...}}", "objects.upload", noun="files uploaded")
@api(f"PUT {OBJECT}/{{bucket}}/{{name...}}", "objects.replace", noun="files uploaded")
def upload(w: World, _: Params, bucket_id: str, name: str) -> Json:
    upsert = w.request.method == "PUT" or w.request.headers.get("x-upsert") == "true"
    file = _keep(w, w.scratch["claims"], f"{bucket_id}/{name}", *_sent(w), upsert=upsert)
    return {"Id": file["id"], "Key": file["_key"]}


@api(f"GET {OBJECT}/{{bucket}}/{{name...}}", "objects.download")
@api(f"GET {OBJECT}/authenticated/{{bucket}}/{{name...}}", "objects.download")
@api(f"HEAD {OBJECT}/{{bucket}}/{{name...}}", "objects.exists", kind="read")
def download(w: World, _: Params, bucket_id: str, name: str) -> Response:
    return _download(_readable(w, w.scratch["claims"], bucket_id, name))


@api(f"GET {OBJECT}/public/{{bucket}}/{{name...}}", "objects.download_public", keyless=True)
def download_public(w: World, _: Params, bucket_id: str, name: str) -> Response:
    if not buckets.named(w, bucket_id)["public"]:
        raise refuse(404, "NoSuchBucket", "Bucket not found", "Bucket not found")
    return _download(_readable(w, ADMIN, bucket_id, name))


@api(f"GET {OBJECT}/info/{{bucket}}/{{name...}}", "objects.get")
def info(w: World, _: Params, bucket_id: str, name: str) -> Json:
    file = _readable(w, w.scratch["claims"], bucket_id, name)
    about = file["metadata"]
    shown = {"size": about["size"], "content_type": about["mimetype"], "etag": about["eTag"]}
    return public(file) | shown | {"last_modified": file["updated_at"], "metadata": file["user_metadata"]}


def _signed_url(w: World, p: Params, bucket_id: str, name: str) -> str | None:
    seconds = p.require("expiresIn").integer("expiresIn", least=1, most=10**10)
    file = w.get(FILES, f"{buckets.named(w, bucket_id)['id']}/{name}")
    if file is None or not buckets.permitted(w, w.scratch["claims"], [file]):
        return None
    return f"/object/sign/{file['_key']}?token={_token(w, file['_key'], seconds)}"


@api(f"POST {OBJECT}/sign/{{bucket}}/{{name...}}", "objects.sign", kind="read")
def sign(w: World, p: Params, bucket_id: str, name: str) -> Json:
    if (url := _signed_url(w, p, bucket_id, name)) is None:
        raise _missing()
    return {"signedURL": url}


@api(f"POST {OBJECT}/sign/{{bucket}}", "objects.sign_many", kind="read")
def sign_many(w: World, p: Params, bucket_id: str) -> list[Json]:
    urls = {name: _signed_url(w, p, bucket_id, name) for name in p.require("paths").texts("paths")}
    absent = "Either the object does not exist or you do not have access to it"
    return [{"error": None if url else absent, "path": name, "signedURL": url} for name, url in urls.items()]


@api(f"GET {OBJECT}/sign/{{bucket}}/{{name...}}", "objects.download_signed", keyless=True)
def download_signed(w: World, p: Params, bucket_id: str, name: str) -> Response:
    _granted(w, p, f"{bucket_id}/{name}", upload=False)
    return _download(_readable(w, ADMIN, bucket_id, name))


@api(f"POST {OBJECT}/upload/sign/{{bucket}}/{{name...}}", "objects.sign_upload", kind="read")
def sign_upload(w: World, _: Params, bucket_id: str, name: str) -> Json:
    key, claims = f"{buckets.named(w, bucket_id)['id']}/{name}", w.scratch["claims"]
    # The policies judge the upload when it comes, in the name of whoever asked for its URL.
    token = _token(w, key, _UPLOAD_URL_LASTS, upsert=w.request.headers.get("x-upsert") == "true", caller=claims)
    return {"url": f"/object/upload/sign/{quote(key)}?token={token}", "token": token}


@api(f"PUT {OBJECT}/upload/sign/{{bucket}}/{{name...}}", "objects.upload_signed", noun="files uploaded", keyless=True)
def upload_signed(w: World, p: Params, bucket_id: str, name: str) -> Json:
    grant = _granted(w, p, f"{bucket_id}/{name}", upload=True)
    return {"Key": _keep(w, grant["caller"], grant["url"], *_sent(w), upsert=grant["upsert"])["_key"]}


@api(f"POST {OBJECT}/list/{{bucket}}", "objects.list")
def list_folder(w: World, p: Params, bucket_id: str) -> list[Json]:
    """Its folders, then its files."""
    folder = f"{buckets.named(w, bucket_id)['id']}/{p.text('prefix', '').strip('/')}".rstrip("/")
    order, search = p.child("sortBy"), p.text("search", "").lower()
    column = order.text("column", "name", among=("name", "created_at", "updated_at", "last_accessed_at"))
    blank = dict.fromkeys(("id", "created_at", "updated_at", "last_accessed_at", "metadata"))
    entries: dict[str, Json] = {}
    for file in buckets.permitted(w, w.scratch["claims"], list(w.select(FILES, label=("folder", folder)))):
        name, deeper, _ = file["_key"][len(folder) + 1 :].partition("/")
        if name.lower().startswith(search):
            entries[name + deeper] = {"name": name} | (blank if deeper else {field: file[field] for field in blank})
    listed = sorted(entries.values(), key=lambda one: one[column] or "", reverse=order.text("order") == "desc")
    offset = p.integer("offset", 0)
    return sorted(listed, key=lambda one: one["id"] is not None)[offset : offset + p.integer("limit", 100, least=1)]


@api(f"DELETE {OBJECT}/{{bucket}}", "objects.delete", noun="files deleted")
def remove(w: World, p: Params, bucket_id: str) -> list[Json]:
    """What a policy protects stays, with no error."""
    keys = dict.fromkeys(
        f"{buckets.named(w, bucket_id)['id']}/{name}" for name in p.require("prefixes").texts("prefixes")
    )
    found = [file for key in keys if (file := w.get(FILES, key))]
    gone = buckets.permitted(w, w.scratch["claims"], found, deleting=True)
    for file in gone:
        w.remove(file)
    return [public(file) for file in gone]


def _ends(w: World, p: Params) -> tuple[Json, str]:
    source = _readable(w, w.scratch["claims"], p.needed("bucketId"), p.needed("sourceKey"))
    return source, f"{p.text('destinationBucket', source['bucket_id'])}/{p.needed('destinationKey')}"


@api(f"POST {OBJECT}/copy", "objects.copy", noun="files copied")
def copy(w: World, p: Params) -> Json:
    source, key = _ends(w, p)
    content = base64.b64decode(source["_content"]), source["metadata"]["mimetype"], source["user_metadata"]
    file = _keep(w, w.scratch["claims"], key, *content, upsert=w.request.headers.get("x-upsert") == "true")
    return {"Id": file["id"], "Key": key}


@api(f"POST {OBJECT}/move", "objects.move", noun="files moved")
def move(w: World, p: Params) -> Json:
    source, key = _ends(w, p)
    bucket_id, _, name = key.partition("/")
    if not _KEY.fullmatch(name):
        raise refuse(400, "InvalidKey", f"Invalid key: {name}")
    if w.get(FILES, key):
        raise refuse(409, "KeyAlreadyExists", "The resource already exists", "Duplicate")
    moved = source | {"_key": key, "bucket_id": buckets.named(w, bucket_id)["id"], "name": name}
    buckets.write_row(w, w.scratch["claims"], moved, replacing=source)
    w.remove(source)
    w.add(FILES, moved)
    return {"message": "Successfully moved"}
