import os

import jwt
import psycopg
from fastapi import Header, HTTPException, status
from psycopg.rows import dict_row

ISSUER = os.environ["SUPABASE_URL"].rstrip("/") + "/auth/v1"


def connect():
    return psycopg.connect(os.environ["DATABASE_URL"], row_factory=dict_row, autocommit=True)


def get_db():
    with connect() as conn:
        yield conn


def get_user_id(authorization: str = Header(default="")) -> str:
    try:
        payload = jwt.decode(
            authorization.removeprefix("Bearer "),
            os.environ["SUPABASE_JWT_SECRET"],
            algorithms=["HS256"],
            audience="authenticated",
            issuer=ISSUER,
            leeway=5,
            options={"require": ["sub"], "verify_exp": False},
        )
    except jwt.InvalidTokenError:
        raise HTTPException(status.HTTP_401_UNAUTHORIZED, "Could not validate credentials") from None
    return payload["sub"]
