"""Storage's buckets, and who may touch their objects.

Buckets and bytes are the twin's. With a database attached, each object is also a row of storage.objects,
read and written in the caller's role, so that the app's policies decide.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import orjson
from psycopg.sql import SQL, Identifier, Literal

from app.providers.supabase.base import api
from app.providers.supabase.database import ATTACHED, Connection, as_caller
from app.twin.objects import Json, Kind
from app.twin.params import Params
from app.twin.refusals import ApiError, not_modelled
from app.twin.timing import iso
from app.twin.world import World


def _folders(file: Json) -> list[tuple[str, str]]:
    parts = file["_key"].split("/")
    return [("folder", "/".join(parts[:depth])) for depth in range(1, len(parts))]


BUCKETS = Kind("bucket")
FILES = Kind("storage_object", key="_key", labels=_folders)

ADMIN = {"role": "service_role"}
_NAME = re.compile(r"[A-Za-z0-9_!.*'() &$=@;:+,?-]{1,100}")
_SIZE = re.compile(r"(?i)([0-9]{1,12}(?:\.[0-9]{1,6})?)\s*([kmg]?)b")
_COLUMNS = ("id", "bucket_id", "name", "owner", "owner_id", "metadata", "user_metadata", "created_at", "updated_at")


def refuse(status: int, code: str, message: str, error: str | None = None) -> ApiError:
    """Storage answers 400, and gives the real status in the body."""
    return ApiError(
        400, code, message, said=status, error=error, malformed=code.startswith("Invalid") and status == 400
    )


def denied() -> ApiError:
    return refuse(403, "AccessDenied", "new row violates row-level security policy", "Unauthorized")


@contextmanager
def _rows(w: World, claims: Json) -> Iterator[Connection]:
    """An app whose migrations hold no policy for Storage keeps them in the dashboard, so all its calls pass."""
    try:
        with as_caller(w, ADMIN) as connection:
            policed = connection.execute("SELECT FROM pg_policy WHERE polrelid = 'storage.objects'::regclass").rowcount
        with as_caller(w, claims if policed else ADMIN) as connection:
            yield connection
    except ApiError as error:
        raise (denied() if error.code == "42501" else refuse(500, "DatabaseError", error.message)) from error


def write_row(w: World, claims: Json, file: Json, *, replacing: Json | None = None) -> None:
    if w not in ATTACHED:
        return
    row = {name: file[name] for name in _COLUMNS} | {"path_tokens": file["name"].split("/")}
    columns = SQL(", ").join(map(Identifier, row))
    record = SQL("json_populate_record(NULL::storage.objects, {})").format(Literal(orjson.dumps(row).decode()))
    if replacing:
        statement = SQL("UPDATE storage.objects SET ({0}) = (SELECT {0} FROM {1}) WHERE id = {2}")
    else:
        statement = SQL("INSERT INTO storage.objects ({0}) SELECT {0} FROM {1}")
    with _rows(w, claims) as connection:
        written = connection.execute(statement.format(columns, record, Literal((replacing or file)["id"]))).rowcount
    if not written:
        raise denied()


def permitted(w: World, claims: Json, files: list[Json], *, deleting: bool = False) -> list[Json]:
    """Those that the caller may read, or those whose rows it has just deleted."""
    if w not in ATTACHED or not files:
        return files
    statement = "DELETE FROM storage.objects WHERE id = ANY(%s::uuid[]) RETURNING id::text"
    statement = statement if deleting else "SELECT id::text FROM storage.objects WHERE id = ANY(%s::uuid[])"
    with _rows(w, claims) as connection:
        allowed = {row[0] for row in connection.execute(statement, ([file["id"] for file in files],))}
    return [file for file in files if file["id"] in allowed]


def _new_bucket(w: World, bucket_id: str, **fields: object) -> Json:
    usual = {"name": bucket_id, "owner": "", "public": False, "file_size_limit": None, "allowed_mime_types": None}
    times = dict.fromkeys(("created_at", "updated_at"), iso(w.now))
    return w.add(BUCKETS, {"id": bucket_id} | usual | times | fields)


def _adopt_migrated(w: World) -> None:
    if w not in ATTACHED:
        return
    with as_caller(w, ADMIN) as connection, w.quietly():
        query = "SELECT id, coalesce(public, false), file_size_limit, allowed_mime_types FROM storage.buckets"
        for bucket_id, public, limit, types in connection.execute(query):
            if not (w.get(BUCKETS, bucket_id) or w.removed(BUCKETS, bucket_id)):
                _new_bucket(w, bucket_id, public=public, file_size_limit=limit, allowed_mime_types=types)


def named(w: World, bucket_id: str) -> Json:
    """A lenient twin takes a bucket that no migration makes for a public one from the dashboard."""
    if not w.get(BUCKETS, bucket_id):
        _adopt_migrated(w)
    if w.lenient and not (w.get(BUCKETS, bucket_id) or w.removed(BUCKETS, bucket_id)):
        with w.quietly():
            _new_bucket(w, bucket_id, public=True)
    if (bucket := w.get(BUCKETS, bucket_id)) is None:
        raise refuse(404, "NoSuchBucket", "Bucket not found", "Bucket not found")
    return bucket


def _settings(w: World, p: Params) -> Json:
    if w.scratch["claims"].get("role") != "service_role":
        raise not_modelled("managing Storage buckets without the service role")
    settings: Json = {"public": p.flag("public")} if p.get("public") is not None else {}
    if "allowed_mime_types" in p:
        settings["allowed_mime_types"] = p.texts("allowed_mime_types") or None
    if size := _SIZE.fullmatch(str(p.get("file_size_limit"))):
        settings["file_size_limit"] = int(float(size[1]) * 1000 ** " kmg".index(size[2].lower() or " "))
    elif "file_size_limit" in p:
        settings["file_size_limit"] = p.integer("file_size_limit")
    return settings


@api("POST /storage/v1/bucket", "buckets.create")
def create(w: World, p: Params) -> Json:
    settings, bucket_id = _settings(w, p), p.text("id") or p.needed("name")
    if not _NAME.fullmatch(bucket_id):
        raise refuse(400, "InvalidBucketName", "Bucket name invalid", "Invalid Input")
    _adopt_migrated(w)
    if w.get(BUCKETS, bucket_id):
        raise refuse(409, "BucketAlreadyExists", "The resource already exists", "Duplicate")
    return {"name": _new_bucket(w, bucket_id, **settings)["name"]}


@api("GET /storage/v1/bucket/{id}", "buckets.get")
def get(w: World, _: Params, bucket_id: str) -> Json:
    return named(w, bucket_id)


@api("GET /storage/v1/bucket", "buckets.list")
def list_buckets(w: World, _: Params) -> list[Json]:
    _adopt_migrated(w)
    return list(w.select(BUCKETS))


@api("PUT /storage/v1/bucket/{id}", "buckets.update")
def update(w: World, p: Params, bucket_id: str) -> Json:
    w.save(named(w, bucket_id), updated_at=iso(w.now), **_settings(w, p))
    return {"message": "Successfully updated"}


@api("POST /storage/v1/bucket/{id}/empty", "buckets.empty", noun="buckets emptied")
def empty(w: World, _: Params, bucket_id: str) -> Json:
    files = list(w.select(FILES, label=("folder", named(w, bucket_id)["id"])))
    for file in permitted(w, w.scratch["claims"], files, deleting=True):
        w.remove(file)
    return {"message": "Successfully emptied"}


@api("DELETE /storage/v1/bucket/{id}", "buckets.delete")
def delete(w: World, p: Params, bucket_id: str) -> Json:
    _settings(w, p)
    bucket = named(w, bucket_id)
    if any(w.select(FILES, label=("folder", bucket_id), batch=1)):
        raise refuse(409, "ResourceNotEmpty", "The bucket you tried to delete is not empty")
    w.remove(bucket)
    return {"message": "Successfully deleted"}
