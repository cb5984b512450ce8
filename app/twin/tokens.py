"""A twin's RS256 key, the JWTs that it signs, and forgeries of them."""

import base64
import hashlib
import hmac
import math
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from itertools import count
from typing import Any

import orjson
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from app.twin.objects import Json, Kind
from app.twin.stories import Forgery
from app.twin.world import World

KEYS = Kind("twin.key", internal=True)
_EXPONENT = 65537


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def _decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")


@cache
def _small_primes_product() -> int:
    return math.prod(n for n in range(3, 8000, 2) if all(n % d for d in range(3, math.isqrt(n) + 1, 2)))


@lru_cache(maxsize=64)
def _prime(seed: str) -> int:
    """From the seed, so that a reset sandbox keeps its key. The library can't be seeded."""
    start = int.from_bytes(hashlib.shake_256(seed.encode()).digest(128)) | 3 << 1022 | 1
    candidates = (n for n in count(start, 2) if n % _EXPONENT != 1 and math.gcd(n, _small_primes_product()) == 1)
    return next(n for n in candidates if all(pow(witness, n - 1, n) == 1 for witness in (2, 3, 5)))


@lru_cache(maxsize=256)
def _from_primes(p: int, q: int) -> rsa.RSAPrivateKey:
    d = pow(_EXPONENT, -1, (p - 1) * (q - 1))
    numbers = rsa.RSAPrivateNumbers(
        p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), rsa.RSAPublicNumbers(_EXPONENT, p * q)
    )
    return numbers.private_key(unsafe_skip_rsa_key_validation=True)


_PROCESS_KEYS: dict[str, rsa.RSAPrivateKey] = {}


def _process_key(purpose: str) -> rsa.RSAPrivateKey:
    # Not `cache`, which gives threads that start together a key each: an app would trust one that signs nothing.
    return _PROCESS_KEYS.get(purpose) or _PROCESS_KEYS.setdefault(purpose, rsa.generate_private_key(_EXPONENT, 2048))


def rotate(w: World) -> None:
    w.next_number("rotations")


def generations(w: World) -> list[int]:
    """The key that signs, then the one before it, whose tokens are still good."""
    current = w.state.get("rotations", 0)
    return [current, current - 1] if current else [current]


def _key_id(first_id: str, generation: int) -> str:
    return first_id[:-8] + hashlib.sha256(b"%d" % generation).hexdigest()[:8] if generation else first_id


def _key(w: World, generation: int | None = None) -> rsa.RSAPrivateKey:
    suffix = str((generations(w)[0] if generation is None else generation) or "")
    if w.lenient:
        # A proof's twins live in one process, and the library makes a key several times faster than `_prime`.
        return _process_key(w.provider.name + suffix)
    stored = w.get(KEYS, f"rsa{suffix}") or w.add(
        KEYS, {"id": f"rsa{suffix}", "primes": [hex(_prime(f"{w.state['seed']}:{n}{suffix}")) for n in "pq"]}
    )
    return _from_primes(*(int(prime, 16) for prime in stored["primes"]))


def public_pem(w: World) -> str:
    return (
        _key(w)
        .public_key()
        .public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
        .decode()
    )


def jwks(w: World, key_id: str) -> Json:
    moduli = {_key_id(key_id, n): _key(w, n).public_key().public_numbers().n.to_bytes(256) for n in generations(w)}
    usual = {"use": "sig", "kty": "RSA", "alg": "RS256", "e": "AQAB"}
    return {"keys": [usual | {"kid": kid, "n": base64url(modulus)} for kid, modulus in moduli.items()]}


def sign(w: World, key_id: str, claims: Mapping[str, Any], forgery: Forgery | None = None, **more: str) -> str:
    """A claim that is None is left out. `more` goes in the header."""
    claims = {name: value for name, value in claims.items() if value is not None}
    key_id = _key_id(key_id, generations(w)[0])
    algorithm = {"alg_none": "none", "algorithm_confusion": "HS256"}.get(forgery or "", "RS256")
    header = {"alg": algorithm, "kid": key_id[:-8] + w.token(8) if forgery == "unknown_key" else key_id, "typ": "JWT"}

    def text(payload: Mapping[str, Any]) -> bytes:
        return f"{base64url(orjson.dumps(header | more))}.{base64url(orjson.dumps(payload))}".encode()

    if forgery == "alg_none":
        signature = b""
    elif forgery == "algorithm_confusion":
        signature = hmac.digest(public_pem(w).encode(), text(claims), "sha256")
    else:
        key = _process_key("stranger") if forgery in ("wrong_key", "unknown_key") else _key(w)
        signed = claims | {"sub": "someone_else"} if forgery == "edited_payload" else claims
        signature = key.sign(text(signed), padding.PKCS1v15(), hashes.SHA256())
    return f"{text(claims).decode()}.{base64url(signature)}"


def verified(w: World, token: str) -> Json | None:
    """The claims of a token that this twin signed and that has not expired."""
    signed, _, signature = token.rpartition(".")
    for generation in generations(w):
        key = _key(w, generation).public_key()
        with suppress(InvalidSignature, ValueError):
            key.verify(_decode(signature), signed.encode(), padding.PKCS1v15(), hashes.SHA256())
            claims = orjson.loads(_decode(signed.partition(".")[2]))
            return claims if claims.get("exp", 0) > w.wall() else None
    return None
