"""The operations' registry, and the project's keys and tokens."""

import hashlib
import hmac
import uuid
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import jwt
import orjson
from cryptography.hazmat.primitives.asymmetric import ec

from app.twin import tokens
from app.twin.objects import Json
from app.twin.routes import Api
from app.twin.world import World

api = Api()


def signed(claims: Mapping[str, Any], secret: str, **header: str) -> str:
    parts = ({"alg": "HS256", "typ": "JWT", **header}, dict(claims))
    content = ".".join(tokens.base64url(orjson.dumps(part)) for part in parts)
    return f"{content}.{tokens.base64url(hmac.digest(secret.encode(), content.encode(), 'sha256'))}"


@lru_cache(maxsize=64)
def _derived_key(seed: str) -> ec.EllipticCurvePrivateKey:
    return ec.derive_private_key(int.from_bytes(hashlib.sha256(seed.encode()).digest()[:31]) + 1, ec.SECP256R1())


def signing_keys(w: World) -> dict[str, ec.EllipticCurvePrivateKey]:
    """By key id, the ES256 key that signs or stands by, then the one before it."""
    seeds = [f"{w.state['seed']}:es256:{generation}" for generation in tokens.generations(w)]
    return {
        str(uuid.uuid5(uuid.NAMESPACE_OID, hashlib.sha256(f"kid:{seed}".encode()).hexdigest())): _derived_key(seed)
        for seed in seeds
    }


def is_asymmetric(w: World) -> bool:
    return w.settings.get("jwt_algorithm") == "ES256"


def session_token(w: World, claims: Mapping[str, Any]) -> str:
    if not is_asymmetric(w):
        return signed(claims, w.settings["jwt_secret"])
    key_id, key = next(iter(signing_keys(w).items()))
    return jwt.encode(dict(claims), key, "ES256", headers={"kid": key_id})


def verified(w: World, token: str) -> Json:
    """Raises jwt.InvalidTokenError. Times are judged on the twin's clock, which PyJWT doesn't know."""
    unchecked: Any = dict.fromkeys(("verify_exp", "verify_nbf", "verify_iat", "verify_aud"), False)
    if key := signing_keys(w).get(jwt.get_unverified_header(token).get("kid", "")):
        claims = jwt.decode(token, key.public_key(), algorithms=["ES256"], options=unchecked)
    else:
        claims = jwt.decode(token, w.settings["jwt_secret"], algorithms=["HS256"], options=unchecked)
    if claims.get("exp", w.wall()) < w.wall():
        raise jwt.ExpiredSignatureError("JWT expired")
    if claims.get("nbf", 0) > w.wall() + 30:
        raise jwt.ImmatureSignatureError("JWT not yet valid")
    return claims


def key_role(w: World, key: str) -> str | None:
    """A lenient twin also takes the keys that an app has written into its source."""
    roles = {w.settings["api_key"]: "service_role", w.settings["publishable_key"]: "anon"}
    if key in roles or not w.lenient or not key:
        return roles.get(key)
    try:
        role = jwt.decode(key, options={"verify_signature": False}).get("role")
    except jwt.InvalidTokenError:
        role = "service_role" if key.startswith("sb_secret_") else None
    return "service_role" if role == "service_role" else "anon"
