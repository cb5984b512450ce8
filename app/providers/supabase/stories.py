"""People who sign up, and their sessions, genuine and forged."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlsplit

import jwt
import orjson
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from app.providers.supabase import auth, users
from app.providers.supabase.base import is_asymmetric, session_token, signed, signing_keys
from app.twin import tokens
from app.twin.provider import Story
from app.twin.stories import Forgery, Identity, Person, StoryError
from app.twin.world import World


class Users(Story, Identity):
    shapes = ("plain", "no_name", "no_email")

    @property
    def cookie(self) -> str:  # type: ignore[override]
        with self.w as w:
            return f"sb-{(urlsplit(w.settings['base_url']).hostname or '').partition('.')[0]}-auth-token"

    def cookie_value(self, token: str) -> str:
        """@supabase/ssr keeps a whole session in its cookie, not the bare token. Every version reads plain JSON."""
        session = {"access_token": token, "token_type": "bearer", "refresh_token": "none", "expires_at": 2**32}
        claims = jwt.decode(token, options={"verify_signature": False})
        user = {"id": claims.get("sub"), "email": claims.get("email")}
        return quote(orjson.dumps({**session, "user": user}))

    def sign_up(self, person: Person, shape: str = "plain") -> str:
        if shape not in self.shapes:
            raise StoryError(f"A Supabase user can't be {shape}.")
        fields = _profile(person)
        if shape == "no_name":
            fields["raw_user_meta_data"] = {}
        elif shape == "no_email":
            fields |= {"email": None, "email_confirmed_at": None, "phone": person.phone.removeprefix("+")}
            fields["raw_app_meta_data"] = {"provider": "phone", "providers": ["phone"]}
        return str(users.create(self.w, **fields)["id"])

    def rotate_key(self) -> None:
        """A project that signs with its shared secret moves to the key that stood by."""
        if is_asymmetric(self.w):
            tokens.rotate(self.w)
        self.w.state["settings"] = self.w.settings | {"jwt_algorithm": "ES256"}

    def update(self, user_id: str, person: Person) -> None:
        users.change(self.w, users.need(self.w, user_id), **_profile(person))

    def delete(self, user_id: str) -> None:
        users.remove(self.w, users.need(self.w, user_id))

    def token(
        self, user_id: str, *, at: float, claims: Mapping[str, Any] | None = None, forgery: Forgery | None = None
    ) -> str:
        w = self.w
        user = users.need(w, user_id)
        with w.quietly():
            session_id = (w.first(auth.SESSIONS, user=user_id) or {}).get("id") or auth.open_session(w, user)
        merged = users.claims(w, user, at, session_id) | dict(claims or {})
        content = {name: value for name, value in merged.items() if value is not None}
        return _forged(w, content, forgery) if forgery else session_token(w, content)


def _forged(w: World, content: dict[str, Any], forgery: Forgery) -> str:
    key_id, key = next(iter(signing_keys(w).items()))
    header = {"kid": w.uuid()} if forgery == "unknown_key" else {"kid": key_id} if is_asymmetric(w) else {}
    if forgery == "alg_none":
        return signed(content, "", alg="none", **header).rpartition(".")[0] + "."
    if forgery == "edited_payload":
        signature = session_token(w, content | {"sub": w.uuid()}).rpartition(".")[2]
        return f"{session_token(w, content).rpartition('.')[0]}.{signature}"
    if not is_asymmetric(w):
        # The only key that is public here is the anon key.
        return signed(
            content, w.settings["publishable_key"] if forgery == "algorithm_confusion" else w.token(40), **header
        )
    if forgery == "algorithm_confusion":
        pem = key.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
        return signed(content, pem.decode(), **header)
    return jwt.encode(content, ec.generate_private_key(ec.SECP256R1()), "ES256", headers=header)


def _profile(person: Person) -> dict[str, Any]:
    names = {"name": person.name, "full_name": person.name, "username": person.email.partition("@")[0]}
    return {"email": person.email.lower(), "raw_user_meta_data": {**names, "email_verified": True}}
