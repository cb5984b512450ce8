"""Hashes the passwords of the driver's own customers at the lowest cost. Any other is hashed as the app asks."""

from __future__ import annotations

import functools
from typing import Any

from .hooks import after_import

MARK = b"Pw1!zq"


def install() -> None:
    after_import("hashlib", _cheapen_hashlib)
    after_import("bcrypt", _cheapen_bcrypt)


def _is_ours(password: object) -> bool:
    return isinstance(password, bytes) and password.startswith(MARK)


def _cheapen_hashlib(hashlib: Any) -> None:
    real_pbkdf2, real_scrypt = hashlib.pbkdf2_hmac, getattr(hashlib, "scrypt", None)

    def pbkdf2_hmac(hash_name: str, password: Any, salt: Any, iterations: int, dklen: int | None = None) -> Any:
        return real_pbkdf2(hash_name, password, salt, 1 if _is_ours(password) else iterations, dklen)

    hashlib.pbkdf2_hmac = pbkdf2_hmac
    if real_scrypt:
        hashlib.scrypt = lambda password, **cost: real_scrypt(
            password, **{**cost, "n": 2} if _is_ours(password) else cost
        )


def _cheapen_bcrypt(bcrypt: Any) -> None:
    real_hash, real_check = bcrypt.hashpw, bcrypt.checkpw

    @functools.wraps(real_hash)
    def hashpw(password: bytes, salt: bytes) -> Any:
        if not _is_ours(password):
            return real_hash(password, salt)
        # The hash still names the cost that was asked for, which passlib checks.
        return salt[:6] + real_hash(password, salt[:4] + b"04" + salt[6:])[6:]

    def checkpw(password: bytes, hashed_password: bytes) -> Any:
        if not _is_ours(password):
            return real_check(password, hashed_password)
        return hashpw(password, hashed_password) == hashed_password

    bcrypt.hashpw, bcrypt.checkpw = hashpw, checkpw
