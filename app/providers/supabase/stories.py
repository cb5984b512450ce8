"""People who sign up, and their sessions, genuine and forged."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import jwt
import orjson

from app.providers.supabase import users
from app.providers.supabase.base import encoded, signed
from app.twin.provider import Story
from app.twin.stories import Forgery, Identity, Person


class Users(Story, Identity):
    @property
    def cookie(self) -> str:  # type: ignore[override]
        with self.w as w:
            return f"sb-{(urlsplit(w.settings['base_url']).hostname or '').partition('.')[0]}-auth-token"

    def cookie_value(self, token: str) -> str:
        """@supabase/ssr keeps a whole session in its cookie, not the bare token."""
        session = {"access_token": token, "token_type": "bearer", "refresh_token": "none", "expires_at": 2**32}
        claims = jwt.decode(token, options={"verify_signature": False})
        user = {"id": claims.get("sub"), "email": claims.get("email")}
        return "base64-" + encoded(orjson.dumps({**session, "user": user}))

    def sign_up(self, person: Person) -> str:
        return str(users.create(self.w, **_profile(person))["id"])

    def update(self, user_id: str, person: Person) -> None:
        users.change(self.w, users.need(self.w, user_id), **_profile(person))

    def delete(self, user_id: str) -> None:
        users.remove(self.w, users.need(self.w, user_id))

    def token(
        self, user_id: str, *, at: float, claims: Mapping[str, Any] | None = None, forgery: Forgery | None = None
    ) -> str:
        w = self.w
        merged = users.claims(w, users.need(w, user_id), at) | dict(claims or {})
        content = {name: value for name, value in merged.items() if value is not None}
        secret = w.settings["jwt_secret"]
        if forgery == "alg_none":
            return signed(content, secret, alg="none").rpartition(".")[0] + "."
        if forgery == "edited_payload":
            signature = signed(content | {"sub": w.uuid()}, secret).rpartition(".")[2]
            return f"{signed(content, secret).rpartition('.')[0]}.{signature}"
        if forgery == "algorithm_confusion":
            # The only key that is public here is the anon key.
            return signed(content, w.settings["publishable_key"])
        if forgery == "unknown_key":
            return signed(content, w.token(40), kid=w.uuid())
        return signed(content, w.token(40) if forgery else secret)


def _profile(person: Person) -> dict[str, Any]:
    names = {"name": person.name, "full_name": person.name, "username": person.email.partition("@")[0]}
    return {"email": person.email.lower(), "raw_user_meta_data": names}
