"""An OpenID Connect provider on loopback, which also answers as GitHub does. It checks the secret and PKCE."""

import base64
import hashlib
import json
import secrets
import time
from contextlib import contextmanager
from functools import cache
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.service.harness import listening

CLIENT_ID, CLIENT_SECRET = "twinproof", "client-secret"


@cache
def rsa_key(name):
    return rsa.generate_private_key(65537, 2048)


class IdentityProvider:
    def __init__(self):
        self.url = ""
        self.claims = {"sub": "1", "email": "ada@example.com", "email_verified": True}
        self.signing_key = "published"
        self.grants = {}

    def __call__(self, request):
        url = urlsplit(request.path)
        query, form = dict(parse_qsl(url.query)), dict(parse_qsl(request.body.decode()))
        if url.path.endswith("/authorize"):
            self.grants[code := secrets.token_hex(8)] = query
            back = f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"
            return 200, {"content-type": "text/html"}, f'<a href="{back}">Allow</a>'.encode()
        body = self.token(request, form) if url.path.endswith("token") else self.documents()[url.path]
        return 400 if "error" in body else 200, {"content-type": "application/json"}, json.dumps(body).encode()

    def documents(self):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(rsa_key("published").public_key(), as_dict=True)
        return {
            "/.well-known/openid-configuration": {
                "issuer": self.url,
                "authorization_endpoint": f"{self.url}/authorize",
                "token_endpoint": f"{self.url}/token",
                "jwks_uri": f"{self.url}/jwks",
                "id_token_signing_alg_values_supported": ["RS256"],
            },
            "/jwks": {"keys": [key | {"kid": "1"}]},
            "/api/v3/user": {"id": 7},
            "/api/v3/user/emails": [
                {"email": self.claims["email"], "primary": True, "verified": self.claims["email_verified"]}
            ],
        }

    def token(self, request, form):
        grant = self.grants.pop(form["code"], None)
        basic = base64.b64decode(request.headers.get("authorization", "")[6:]).decode()
        challenge = (
            base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        )
        if (
            not grant
            or grant["code_challenge"] != challenge
            or CLIENT_SECRET not in (basic.partition(":")[2], form.get("client_secret"))
        ):
            return {"error": "invalid_grant"}
        answer, now = {"access_token": "token", "token_type": "Bearer"}, int(time.time())
        if "nonce" in grant:
            claims = {
                "iss": self.url,
                "aud": CLIENT_ID,
                "iat": now,
                "exp": now + 300,
                "nonce": grant["nonce"],
            } | self.claims
            answer["id_token"] = jwt.encode(claims, rsa_key(self.signing_key), "RS256", {"kid": "1"})
        return answer


@contextmanager
def identity_provider():
    """Yields the provider, and the settings that point both ways of signing in at it."""
    provider = IdentityProvider()
    with listening(provider) as (provider.url, _):
        settings = {"oidc_issuer": provider.url, "github_url": provider.url}
        for name in ("oidc", "github"):
            settings |= {f"{name}_client_id": CLIENT_ID, f"{name}_client_secret": CLIENT_SECRET}
        yield provider, settings
