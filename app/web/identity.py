"""Sign-in with GitHub or an OpenID Connect provider, through Authlib."""

import logging
from typing import Any, NamedTuple

from fastapi import Request

from app.accounts.errors import Refused
from app.errors import NotFound
from app.settings import Settings
from app.storage.backend import Backend

log = logging.getLogger(__name__)


class SignedInUser(NamedTuple):
    issuer: str
    subject: str
    verified_email: str | None


def offered(settings: Settings) -> dict[str, str]:
    """Each configured provider's name in a URL, and for a person."""
    providers = (("github", "GitHub", settings.github_client_id), ("oidc", settings.oidc_name, settings.oidc_client_id))
    return {name: title for name, title, client_id in providers if client_id}


class Providers:
    """Authlib keeps a sign-in's state, nonce and PKCE verifier in `request.session`, which the caller supplies."""

    def __init__(self, backend: Backend) -> None:
        from authlib.integrations.starlette_client import OAuth

        self.settings = settings = backend.settings
        self.oauth = OAuth()
        common = {"code_challenge_method": "S256", "timeout": 10}
        github = settings.github_url
        self.oauth.register(
            "github",
            client_id=settings.github_client_id,
            client_secret=settings.github_client_secret,
            authorize_url=f"{github}/login/oauth/authorize",
            access_token_url=f"{github}/login/oauth/access_token",
            api_base_url="https://api.github.com/" if github == "https://github.com" else f"{github}/api/v3/",
            client_kwargs=common | {"scope": "user:email", "token_endpoint_auth_method": "client_secret_post"},
        )
        self.oauth.register(
            "oidc",
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret,
            server_metadata_url=f"{settings.oidc_issuer}/.well-known/openid-configuration",
            client_kwargs=common | {"scope": "openid email"},
        )

    async def begin(self, request: Request, name: str) -> Any:
        client = self._client(name)
        try:
            return await client.authorize_redirect(request, f"{request.state.base_url}/login/{name}/callback")
        except Exception as error:
            raise _failed(error) from error

    async def finish(self, request: Request, name: str) -> SignedInUser:
        client = self._client(name)
        # Authlib passes on the errors of its HTTP client and of its JOSE library as they are.
        try:
            token = await client.authorize_access_token(request)
            return await self._github_user(client, token) if name == "github" else self._oidc_user(token)
        except Exception as error:
            raise _failed(error) from error

    def _client(self, name: str) -> Any:
        if name not in offered(self.settings):
            raise NotFound(cause="This server has no such way to sign in.", next_step="Choose one at /login.")
        return self.oauth.create_client(name)

    def _oidc_user(self, token: dict[str, Any]) -> SignedInUser:
        claims = token["userinfo"]
        verified = claims.get("email_verified") in (True, "true")
        return SignedInUser(self.settings.oidc_issuer, str(claims["sub"]), claims.get("email") if verified else None)

    async def _github_user(self, client: Any, token: dict[str, Any]) -> SignedInUser:
        user, emails = [
            (await client.get(path, token=token)).raise_for_status().json() for path in ("user", "user/emails")
        ]
        email = next((each["email"] for each in emails if each["primary"] and each["verified"]), None)
        return SignedInUser(self.settings.github_url, str(user["id"]), email)


def _failed(error: Exception) -> Refused:
    log.warning("A sign-in failed", extra={"error": type(error).__name__})
    denied = getattr(error, "error", "") == "access_denied"
    cause = "The sign-in was cancelled." if denied else "The sign-in did not go through."
    return Refused(cause=cause, next_step="Choose Sign in to start again.")
