"""Any OAuth 2 or OpenID Connect provider, such as Google, at which a subject has an account.

It keeps nothing: the code and the access token each carry the person and what the app asked for.
"""

import base64
import functools
import hashlib
from collections.abc import Collection
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
import orjson
from cryptography.hazmat.primitives.asymmetric import rsa

from app.proof.standins.answers import as_json, fields_of
from app.twin.stories import Person
from app.twin.wire import Request, Response

_MARK = "standin."
_DISCOVERY = "/.well-known/openid-configuration"
_AUTHORIZE = "/standin/authorize"
_KEYS = "/standin/keys"
_OPENID_HOSTS = ("accounts.google.com", "login.microsoftonline.com", "appleid.apple.com")
_LIFETIME = 30 * 86400


def consent(url: str, person: Person, callbacks: Collection[str] = ()) -> str | None:
    """Where the browser is sent back to once the person agrees, if `url` asks for that.

    GitHub needs no `redirect_uri`, since one is registered with it. That is taken from the app's `callbacks`.
    """
    parts = urlsplit(url)
    provider = (parts.hostname or "").rpartition(".")[0].rpartition(".")[2]
    registered = max(callbacks, key=lambda path: provider in path, default=None)
    asked = ({"redirect_uri": registered} if registered else {}) | dict(parse_qsl(parts.query))
    if not {"client_id", "redirect_uri"} <= asked.keys():
        return None
    issuer = f"https://{parts.netloc}" + (parts.path.removesuffix(_AUTHORIZE) if _AUTHORIZE in parts.path else "")
    grant = {"name": person.name, "email": person.email, "iss": issuer, "aud": asked["client_id"]}
    grant |= {name: asked[name] for name in ("nonce", "scope") if name in asked}
    if _AUTHORIZE not in parts.path and parts.netloc not in _OPENID_HOSTS:
        # Auth.js asks every provider for `openid`, and refuses an ID token from one that has no issuer.
        grant["scope"] = grant.get("scope", "").replace("openid", "").strip()
    answer = {"code": _MARK + base64.urlsafe_b64encode(orjson.dumps(grant)).decode().rstrip("=")}
    answer |= {"state": asked["state"]} if "state" in asked else {}
    return asked["redirect_uri"] + ("&" if "?" in asked["redirect_uri"] else "?") + urlencode(answer)


def is_discovery(request: Request) -> bool:
    return request.path.endswith(_DISCOVERY)


def discovery(request: Request) -> Response:
    issuer = request.base_url + request.path.removesuffix(_DISCOVERY)
    paths = {"authorization_endpoint": _AUTHORIZE, "token_endpoint": "/token", "userinfo_endpoint": "/userinfo"}
    supported = {"response_types": "code", "id_token_signing_alg_values": "RS256", "code_challenge_methods": "S256"}
    document = {"issuer": issuer, "jwks_uri": issuer + _KEYS} | {name: issuer + path for name, path in paths.items()}
    return as_json(document | {f"{name}_supported": [value] for name, value in supported.items()})


def answer(request: Request, now: float) -> Response | None:
    """None unless the request carries a code or token that `consent` led to, or asks for the signing keys."""
    if request.path.endswith(_KEYS) or (request.host == "www.googleapis.com" and request.path == "/oauth2/v3/certs"):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(_key().public_key(), as_dict=True)
        return as_json({"keys": [{**key, "kid": "standin", "alg": "RS256", "use": "sig"}]})
    bearer = request.headers.get("authorization", "").rpartition(" ")[2]
    if _MARK not in bearer + request.query and _MARK.encode() not in request.body[:8192]:
        return None
    fields = dict(parse_qsl(f"{request.query}&{request.body[:8192].decode(errors='replace')}")) | fields_of(request)
    if grant := _grant(code := fields.get("code")):
        tokens = {
            "access_token": code,
            "token_type": "Bearer",
            "expires_in": _LIFETIME,
            "scope": grant.get("scope", ""),
        }
        if "openid" in grant.get("scope", ""):
            claims: dict[str, Any] = {name: grant[name] for name in ("iss", "aud", "nonce") if name in grant}
            claims |= {**_claims(grant), "iat": int(now), "exp": int(now) + _LIFETIME}
            tokens["id_token"] = jwt.encode(claims, _key(), "RS256", {"kid": "standin"})
        return as_json(tokens)
    if not (grant := _grant(bearer) or _grant(fields.get("access_token"))):
        return None
    if request.path.endswith("/emails"):
        return as_json([{"email": grant["email"], "primary": True, "verified": True}])
    # Providers without OpenID Connect each have their own names for these, and some wrap them.
    profile = _claims(grant)
    handle = grant["email"].partition("@")[0]
    profile |= {"id": profile["sub"], "login": handle, "username": handle, "nickname": handle}
    profile |= {"avatar_url": profile["picture"], "avatar": None, "verified": True, "discriminator": "0"}
    return as_json({**profile, "data": profile, "response": profile})


def _grant(token: object) -> dict[str, str] | None:
    if not isinstance(token, str) or not token.startswith(_MARK):
        return None
    try:
        grant = dict(orjson.loads(base64.urlsafe_b64decode(token.removeprefix(_MARK) + "==")))
    except (ValueError, TypeError):
        return None
    return {name: str(value) for name, value in grant.items()} if {"name", "email"} <= grant.keys() else None


def _claims(grant: dict[str, str]) -> dict[str, Any]:
    given, _, family = grant["name"].partition(" ")
    number = int(hashlib.sha256(grant["email"].encode()).hexdigest()[:12], 16)
    claims = {"sub": str(number), "name": grant["name"], "given_name": given, "family_name": family}
    return {**claims, "email": grant["email"], "email_verified": True, "picture": "https://images.example.com/1.png"}


@functools.cache
def _key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)
