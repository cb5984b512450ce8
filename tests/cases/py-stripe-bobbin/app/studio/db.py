import hashlib

from fastapi import Header, HTTPException, Request

SCHEMA = """
CREATE TABLE IF NOT EXISTS members (
    id serial PRIMARY KEY, email text UNIQUE NOT NULL, name text NOT NULL,
    token_hash text NOT NULL, hours int NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS topups (
    id serial PRIMARY KEY, member_id int REFERENCES members, session_id text NOT NULL,
    charge_id text, hours int NOT NULL, created_at timestamptz DEFAULT now());
CREATE TABLE IF NOT EXISTS bookings (
    id serial PRIMARY KEY, member_id int REFERENCES members, machine text NOT NULL, hours int NOT NULL);
"""


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


async def current_member(request: Request, authorization: str = Header("")):
    row = await request.app.state.pool.fetchrow(
        "SELECT id, email, name, hours FROM members WHERE token_hash = $1",
        digest(authorization.removeprefix("Bearer ")),
    )
    if row is None:
        raise HTTPException(401, "Sign in first")
    return dict(row)
