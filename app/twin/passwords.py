"""Test users' passwords are kept only as digests."""

import hashlib

from app.twin.world import World


def digest(w: World, password: str) -> str:
    return hashlib.sha256(f"{w.state['seed']}:{password}".encode()).hexdigest()
