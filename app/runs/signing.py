"""Ed25519 keys and DSSE envelopes. The keys live in the blob store, so every process of a server shares them."""

import base64
import hashlib
import time
from collections.abc import Callable, Mapping
from typing import Any

import orjson
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from sqlalchemy import func, select

from app.errors import BadInput, TwinproofError
from app.storage.backend import Backend
from app.text import decode

PAYLOAD_TYPE = "application/vnd.in-toto+json"
KEYS_PATH = "/.well-known/twinproof-keys.json"
_BLOB = "signing/keys"
_LOCK = 0x7369676E

Key = dict[str, Any]
"""A JSON Web Key. Only the newest has its private half, `d`."""


class NotVerified(TwinproofError):
    code = "not_verified"


def altered() -> NotVerified:
    return NotVerified(cause="The receipt was changed after it was signed.", next_step="Get it again from its source.")


def published_keys(backend: Backend) -> dict[str, list[Key]]:
    """A JWK Set, newest first."""
    return {"keys": [_public(key) for key in _keys(backend)]}


def rotate(backend: Backend, *, revoke: bool = False) -> None:
    """Earlier keys still verify what they signed, unless they are revoked."""
    _update(backend, lambda keys: [_new_key(), *(() if revoke else map(_public, keys))])


def read_keys(content: bytes) -> dict[str, Ed25519PublicKey]:
    try:
        keys = orjson.loads(decode(content))["keys"]
        return {_key_id(key["x"]): Ed25519PublicKey.from_public_bytes(_from_url(key["x"])) for key in keys}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        cause = "That is not a set of Twinproof's signing keys."
        raise BadInput(cause=cause, next_step=f"Save the signer's {KEYS_PATH}.") from error


def sign(backend: Backend, statement: dict[str, Any]) -> dict[str, Any]:
    key, payload = _keys(backend)[0], orjson.dumps(statement, option=orjson.OPT_SORT_KEYS)
    signature = Ed25519PrivateKey.from_private_bytes(_from_url(key["d"])).sign(_encoding(payload))
    return _envelope(payload, key["kid"], signature)


def opened(envelope: Any, keys: Mapping[str, Ed25519PublicKey]) -> tuple[dict[str, Any], str]:
    """The statement and the id of the key that signed it."""
    try:
        (entry,) = envelope["signatures"]
        payload, signature = base64.b64decode(envelope["payload"]), base64.b64decode(entry["sig"])
        # Base64 has several spellings of the same bytes.
        if envelope != _envelope(payload, entry["keyid"], signature):
            raise altered()
        if entry["keyid"] not in keys:
            raise NotVerified(
                cause=f"The receipt is signed with a key that is not trusted here ({str(entry['keyid'])[:16]}).",
                next_step=f"Pass --keys with the signer's {KEYS_PATH}, or their `twinproof signing-keys list`.",
            )
        keys[entry["keyid"]].verify(signature, _encoding(payload))
        return orjson.loads(payload), entry["keyid"]
    except (InvalidSignature, ValueError, LookupError, TypeError) as error:
        raise altered() from error


def _envelope(payload: bytes, key_id: str, signature: bytes) -> dict[str, Any]:
    signatures = [{"keyid": key_id, "sig": base64.b64encode(signature).decode()}]
    return {"payloadType": PAYLOAD_TYPE, "payload": base64.b64encode(payload).decode(), "signatures": signatures}


def _encoding(payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding."""
    return b"DSSEv1 %d %b %d %b" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def _keys(backend: Backend) -> list[Key]:
    return _stored(backend) or _update(backend, lambda keys: keys or [_new_key()])


def _stored(backend: Backend) -> list[Key]:
    return orjson.loads(backend.blobs.get(_BLOB) or b"[]")


def _update(backend: Backend, change: Callable[[list[Key]], list[Key]]) -> list[Key]:
    """Under the database's lock, so that two processes never each make a first key."""
    with backend.db.write() as connection:
        if not backend.db.sqlite:
            connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
        keys = change(_stored(backend))
        backend.blobs.put(_BLOB, orjson.dumps(keys))
    return keys


def _new_key() -> Key:
    private = Ed25519PrivateKey.generate()
    x, d = _to_url(private.public_key().public_bytes_raw()), _to_url(private.private_bytes_raw())
    return {"kty": "OKP", "crv": "Ed25519", "use": "sig", "kid": _key_id(x), "x": x, "d": d, "iat": int(time.time())}


def _public(key: Key) -> Key:
    return {name: value for name, value in key.items() if name != "d"}


def _key_id(x: str) -> str:
    return hashlib.sha256(_from_url(x)).hexdigest()[:32]


def _to_url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _from_url(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")
