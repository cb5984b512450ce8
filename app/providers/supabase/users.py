"""Auth users: rows of auth.users when a database is attached, so that its triggers and keys apply."""

import re
from typing import Any

import orjson
import psycopg
from psycopg.sql import SQL, Composed, Identifier, Literal

from app.providers.supabase.database import ATTACHED
from app.twin.objects import Json, Kind
from app.twin.refusals import ApiError
from app.twin.timing import iso
from app.twin.world import World

USERS = Kind("user", index=("email",))
SESSION_SECONDS = 3600

_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")


def find(w: World, **where: str) -> list[Json]:
    if w not in ATTACHED:
        return list(filter(None, [w.get(USERS, where["id"])])) if "id" in where else list(w.select(USERS, where))
    if "id" in where and not _UUID.fullmatch(where["id"]):
        return []
    tests = [SQL("{} = {}").format(Identifier(name), Literal(value)) for name, value in where.items()]
    query = SQL("SELECT to_json(u) FROM auth.users u WHERE {} ORDER BY created_at DESC, id")
    return _run(w, query.format(SQL(" AND ").join([SQL("true"), *tests])), "finding users")


def need(w: World, user_id: str) -> Json:
    if not (found := find(w, id=user_id)):
        raise ApiError(404, "user_not_found", "User not found")
    return found[0]


def create(w: World, **fields: Any) -> Json:
    if fields.get("email") and find(w, email=fields["email"]):
        raise ApiError(422, "email_exists", "A user with this email address has already been registered")
    now = iso(w.now)
    user = {"id": w.uuid(), "created_at": now, "updated_at": now, "email_confirmed_at": now, "raw_user_meta_data": {}}
    user |= {"raw_app_meta_data": {"provider": "email", "providers": ["email"]}, **fields}
    if w not in ATTACHED:
        return w.add(USERS, user)
    statement = SQL("INSERT INTO auth.users AS u ({0}) SELECT {0} FROM {1} RETURNING to_json(u)")
    return _run(w, statement.format(*_record(user)), "saving new user")[0]


def change(w: World, user: Json, **fields: Any) -> Json:
    fields["updated_at"] = iso(w.now)
    if w not in ATTACHED:
        return w.save(user, **fields)
    statement = SQL("UPDATE auth.users u SET ({0}) = (SELECT {0} FROM {1}) WHERE id = {2} RETURNING to_json(u)")
    return _run(w, statement.format(*_record(fields), Literal(user["id"])), "updating user")[0]


def remove(w: World, user: Json) -> None:
    if w in ATTACHED:
        _run(w, SQL("DELETE FROM auth.users WHERE id = {} RETURNING id").format(Literal(user["id"])), "deleting user")
    else:
        w.remove(user)


def shown(user: Json) -> Json:
    """A time that is not set is left out."""
    times = {name: user.get(name) for name in ("created_at", "updated_at", "email_confirmed_at", "last_sign_in_at")}
    times["confirmed_at"] = times["email_confirmed_at"]
    return {"id": user["id"], **_identity(user), "identities": []} | {name: at for name, at in times.items() if at}


def claims(w: World, user: Json, at: float, session_id: str) -> Json:
    return {
        "iss": f"{w.settings['base_url']}/auth/v1",
        "sub": user["id"],
        "iat": int(at),
        "exp": int(at) + SESSION_SECONDS,
        **_identity(user),
        "aal": "aal1",
        "amr": [{"method": "password", "timestamp": int(at)}],
        "session_id": session_id,
    }


def _identity(user: Json) -> Json:
    return {
        "aud": "authenticated",
        "role": "authenticated",
        "email": user.get("email") or "",
        "phone": user.get("phone") or "",
        "app_metadata": user.get("raw_app_meta_data") or {},
        "user_metadata": user.get("raw_user_meta_data") or {},
        "is_anonymous": bool(user.get("is_anonymous")),
    }


def _record(fields: Json) -> tuple[Composed, Composed]:
    record = SQL("json_populate_record(NULL::auth.users, {})").format(Literal(orjson.dumps(fields).decode()))
    return SQL(", ").join(map(Identifier, fields)), record


def _run(w: World, statement: Composed, doing: str) -> list[Json]:
    try:
        with ATTACHED[w].transaction() as connection:
            return [row[0] for row in connection.execute(statement)]
    except psycopg.Error as error:
        raise ApiError(500, "unexpected_failure", f"Database error {doing}") from error
