"""The operations' registry, and the project's keys and tokens."""

import base64
import hmac
from collections.abc import Mapping
from typing import Any

import jwt
import orjson

from app.twin.objects import Json
from app.twin.routes import Api
from app.twin.world import World

api = Api()


def encoded(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def signed(claims: Mapping[str, Any], secret: str, **header: str) -> str:
    parts = ({"alg": "HS256", "typ": "JWT", **header}, dict(claims))
    content = ".".join(encoded(orjson.dumps(part)) for part in parts)
    return f"{content}.{encoded(hmac.digest(secret.encode(), content.encode(), 'sha256'))}"


def verified(w: World, token: str) -> Json:
    """Raises jwt.InvalidTokenError. Times are judged on the twin's clock, which PyJWT doesn't know."""
    unchecked: Any = dict.fromkeys(("verify_exp", "verify_nbf", "verify_iat", "verify_aud"), False)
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
