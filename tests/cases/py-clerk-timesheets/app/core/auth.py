import os
from dataclasses import dataclass

import jwt
from fastapi import HTTPException, Request

JWKS_URL = os.environ["CLERK_JWKS_URL"]
ISSUER = JWKS_URL.removesuffix("/.well-known/jwks.json")
ALLOWED_ORIGIN = os.getenv("ALLOWED_ORIGIN", "http://localhost:3000")
CLOCK_SKEW_MS = 60_000

jwk_client = jwt.PyJWKClient(JWKS_URL)


@dataclass
class Worker:
    id: str


def current_worker(request: Request) -> Worker:
    token = request.headers.get("authorization", "").removeprefix("Bearer ") or request.cookies.get("__session", "")
    try:
        claims = jwt.decode(
            token,
            jwk_client.get_signing_key_from_jwt(token).key,
            algorithms=["RS256"],
            issuer=ISSUER,
            leeway=CLOCK_SKEW_MS,
            options={"require": ["exp", "sub"]},
        )
    except jwt.PyJWTError as exc:
        raise HTTPException(401, "Invalid session") from exc
    if claims.get("azp") not in (None, ALLOWED_ORIGIN):
        raise HTTPException(401, "Invalid session")
    return Worker(claims["sub"])
