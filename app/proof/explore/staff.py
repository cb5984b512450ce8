"""What a row of accounts needs for its owner to sign in with a password, and to count as staff."""

import base64
import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import Any

import bcrypt

from app.proof.explore import vocabulary
from app.proof.plan import Own
from app.proof.ports import Column, Route, Table
from app.source.files import literals, nouns

_STAFF = ("admin", "owner", "superadmin", "staff", "superuser")
_ASKS_FOR_STAFF = re.compile(
    r"""(?i)is_?(admin|staff|superuser)|(require|ensure|check|verify)_?admin|admin_?(required|only)|staff_member"""
    r"""|roles?\b[^\n]{0,24}["'.]admin\b"""
)
_READS_A_ROLE = re.compile(r"(?i)(public_?metadata|claims\b[^\n]{0,20}\bmetadata)\b[^\n]{0,60}\brole\b")


def is_for_staff(route: Route, code: str) -> bool:
    return "admin" in nouns(route.path) or bool(_ASKS_FOR_STAFF.search(code))


def accounts_among(tables: Iterable[Table]) -> list[Table]:
    """Those with a password first."""
    found = [table for table in tables if nouns(table.name) & {*vocabulary.ACCOUNTS, "admin", "staff"}]
    return sorted(found, key=lambda table: not any(map(is_a_password, table.columns)))


def is_a_password(column: Column) -> bool:
    name = nouns(column.name)
    return "password" in name and name <= {"password", "hash", "hashed", "encrypted", "digest"}


def password(table: Table, row: Mapping[str, Any]) -> dict[str, Any]:
    """For a row that has none."""
    return {each.name: Own("password hash") for each in table.columns if is_a_password(each) and not row.get(each.name)}


def privileges(table: Table, code: str) -> dict[str, Any]:
    """By column. A role is one that the schema or the code spells."""
    found: dict[str, Any] = {}
    for column in table.columns:
        name = nouns(column.name) - {"is", "user", "account"}
        if len(name) == 1 and name <= set(_STAFF) and re.search(r"(?i)bool|int", column.type):
            found[column.name] = True if "bool" in column.type.lower() else 1
        elif name in ({"role"}, {"type"}) and not re.search(r"(?i)int|json|\[", column.type):
            found |= {column.name: role} if (role := _role_among(column.choices or literals(code))) else {}
    return found


def role_in_metadata(code: str) -> str | None:
    """Where the app keeps roles at Clerk, and reads them from the user or from a claim of the session."""
    lines = (line for line in code.splitlines() if re.search(r"[rR]ole", line))
    return _role_among(literals("\n".join(lines))) if _READS_A_ROLE.search(code) else None


def claims_of(role: str) -> dict[str, Any]:
    """As Clerk's session token has them once it is set up to hold the user's public metadata."""
    return {name: {"role": role} for name in ("metadata", "publicMetadata", "public_metadata")}


def _role_among(names: Iterable[str]) -> str | None:
    spelled = {re.sub(r"[_ ]", "", each.lower()): each for each in sorted(names)}
    return next((spelled[role] for role in _STAFF if role in spelled), None)


def hashed(password: str, code: str) -> str:
    """At the lowest cost, in the form that the app's library checks. As it is, where the app names none."""
    salt = "twinproofsaltsaltsalts"
    key = hashlib.pbkdf2_hmac("sha256", password.encode(), salt.encode(), 1)
    if re.search(r"(?m)^\s*from django\b", code):
        return f"pbkdf2_sha256$1${salt}${base64.b64encode(key).decode()}"
    if "werkzeug.security" in code:
        return f"pbkdf2:sha256:1${salt}${key.hex()}"
    if "bcrypt" in code.lower():
        return bcrypt.hashpw(password.encode(), bcrypt.gensalt(4)).decode()
    return password
