"""OAuth for MCP clients: a metadata document or open registration, then a code with PKCE, then refresh tokens."""

import re
import secrets
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any
from urllib.parse import urlsplit

from authlib.oauth2 import AuthorizationServer, OAuth2Error, OAuth2Request
from authlib.oauth2.rfc6749 import AuthorizationCodeGrant, ClientMixin, RefreshTokenGrant
from authlib.oauth2.rfc6749.requests import BasicOAuth2Payload
from authlib.oauth2.rfc7591 import InvalidClientMetadataError, InvalidRedirectURIError
from authlib.oauth2.rfc7636 import CodeChallenge
from authlib.oauth2.rfc9207 import IssuerParameter
from sqlalchemy import Connection

from app.accounts import grants, tenants, tokens
from app.accounts.tenants import Tenant, digest
from app.names import tidy_name
from app.settings import is_loopback

RESOURCE_PATH = "/mcp/v1"
AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]
GRANT_TYPES = ["authorization_code", "refresh_token"]
CLIENT_SECONDS = 365 * 86_400
UNUSED_CLIENT_SECONDS = 30 * 86_400
CODE_SECONDS = 300
_NOT_AN_APPS = {"javascript", "vbscript", "data", "file", "blob", "about", "ftp", "ws", "wss"}

Reply = tuple[int, Any, dict[str, str]]
"""Status, body and headers."""


@dataclass
class Client(ClientMixin):
    id: str
    name: str
    redirect_uris: list[str]
    auth_method: str
    secret_digest: str

    def get_client_id(self) -> str:
        return self.id

    def get_default_redirect_uri(self) -> str | None:
        return self.redirect_uris[0] if len(self.redirect_uris) == 1 else None

    def get_allowed_scope(self, scope: str | None) -> str:
        return ""

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return _portless(redirect_uri) in map(_portless, self.redirect_uris)

    def check_client_secret(self, client_secret: str) -> bool:
        return secrets.compare_digest(digest(client_secret), self.secret_digest)

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return (method == "none") == (self.auth_method == "none")

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type in GRANT_TYPES


def _portless(uri: str) -> str:
    """A native app listens on whichever loopback port is free (RFC 8252)."""
    return re.sub(r"^(http://(?:127\.0\.0\.1|localhost|\[::1\])):\d{1,5}(?=[/?]|$)", r"\1", uri)


def _is_usable(uri: Any) -> bool:
    if not (isinstance(uri, str) and re.fullmatch(r"[a-z][a-z0-9+.-]*:[!\"$-\[\]-~]{1,500}", uri)):
        return False
    try:
        parts = urlsplit(uri)
    except ValueError:
        return False
    if parts.scheme not in ("http", "https"):
        return parts.scheme not in _NOT_AN_APPS
    return "@" not in parts.netloc and (
        bool(parts.hostname) if parts.scheme == "https" else is_loopback(parts.hostname or "")
    )


def register(connection: Connection, metadata: Mapping[str, Any]) -> dict[str, Any]:
    """RFC 7591. Raises OAuth2Error."""
    method, secret = metadata.get("token_endpoint_auth_method") or "client_secret_basic", secrets.token_urlsafe(32)
    client = _described(f"client_{secrets.token_hex(16)}", metadata, method, secret)
    tokens.keep(connection, "oauth_client", client.id, UNUSED_CLIENT_SECONDS, data=asdict(client))
    return {
        "client_id": client.id,
        "client_id_issued_at": int(time.time()),
        "client_name": client.name,
        "redirect_uris": client.redirect_uris,
        "token_endpoint_auth_method": method,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
    } | ({} if method == "none" else {"client_secret": secret, "client_secret_expires_at": 0})


def register_document(connection: Connection, url: str, document: Any) -> None:
    """A client ID metadata document. It is public, so the client has no secret. Raises OAuth2Error."""
    if not isinstance(document, dict) or document.get("client_id") != url or not document.get("client_name"):
        raise InvalidClientMetadataError("it needs a client_name, and its own URL as client_id")
    others = document.get("token_endpoint_auth_methods_supported")
    methods = [document.get("token_endpoint_auth_method", "none"), *(others if isinstance(others, list) else ())]
    if "none" not in methods or "client_secret" in document:
        raise InvalidClientMetadataError("its token_endpoint_auth_method must be none")
    tokens.keep(connection, "oauth_client", url, CLIENT_SECONDS, data=asdict(_described(url, document, "none", "")))


def _described(client_id: str, metadata: Mapping[str, Any], method: str, secret: str) -> Client:
    uris, name = metadata.get("redirect_uris"), metadata.get("client_name")
    if not (isinstance(uris, list) and 0 < len(uris) <= 10 and all(map(_is_usable, uris))):
        raise InvalidRedirectURIError("Give 1 to 10 redirect_uris: https, loopback http, or a scheme of the app.")
    if method not in AUTH_METHODS:
        raise InvalidClientMetadataError(f"token_endpoint_auth_method is one of {', '.join(AUTH_METHODS)}.")
    name = tidy_name(name)[:60] if isinstance(name, str) else ""
    return Client(client_id, name or "An MCP client", uris, method, digest(secret))


@dataclass(frozen=True)
class _Code:
    tenant_id: str
    client_id: str
    redirect_uri: str | None
    code_challenge: str
    code_challenge_method: str = "S256"

    def get_redirect_uri(self) -> str | None:
        return self.redirect_uri

    def get_scope(self) -> str:
        return ""


class _CodeGrant(AuthorizationCodeGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    server: "Server"

    def save_authorization_code(self, code: str, request: OAuth2Request) -> None:
        payload, user = request.payload, request.user
        data = asdict(_Code(user.id, request.client.id, payload.redirect_uri, payload.data["code_challenge"]))
        tenants.ensure(self.server.connection, user)
        tokens.keep(self.server.connection, "oauth_code", code, CODE_SECONDS, user.id, data)

    def query_authorization_code(self, code: str, client: Client) -> _Code | None:
        found = tokens.spend(self.server.connection, "oauth_code", code)
        return _Code(**found.data) if found and found.data["client_id"] == client.id else None

    def delete_authorization_code(self, authorization_code: _Code) -> None:
        """It was spent when it was read, so that even a failed attempt uses it up."""

    def authenticate_user(self, authorization_code: _Code) -> Tenant | None:
        return tenants.find(self.server.connection, authorization_code.tenant_id)


@dataclass(frozen=True)
class _Refresh:
    grant: grants.Grant

    def check_client(self, client: Client) -> bool:
        return client.id == self.grant.client_id

    def get_scope(self) -> str:
        return ""


class _RefreshGrant(RefreshTokenGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    server: "Server"

    def authenticate_refresh_token(self, refresh_token: str) -> _Refresh | None:
        grant = grants.redeem(self.server.connection, refresh_token, self.request.client.id, self.server.resource)
        return _Refresh(grant) if grant else None

    def authenticate_user(self, refresh_token: _Refresh) -> Tenant | None:
        return tenants.find(self.server.connection, refresh_token.grant.tenant_id)

    def revoke_old_credential(self, refresh_token: _Refresh) -> None:
        """`grants.redeem` has."""

    def revoke_refresh_token_tokens(self, refresh_token: str, client: Client) -> None:
        """`grants.redeem` has."""


class _Issuer(IssuerParameter):
    def __init__(self, origin: str) -> None:
        self.origin = origin

    def get_issuer(self) -> str:
        return self.origin


class _Pkce(CodeChallenge):
    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]

    def is_code_challenge_required(self, request: OAuth2Request) -> bool:
        return True


class _Request(OAuth2Request):
    @property
    def form(self) -> Mapping[str, str]:
        return self.payload.data


class Server(AuthorizationServer):
    """Lasts for one transaction. `authorize` and `consent` raise OAuth2Error for a request that is not in order."""

    def __init__(self, connection: Connection, origin: str) -> None:
        super().__init__()
        self.connection, self.origin = connection, origin
        self.resource = (origin + RESOURCE_PATH).lower()
        self.register_grant(_CodeGrant, [_Pkce()])
        self.register_grant(_RefreshGrant)
        self.register_extension(_Issuer(origin))
        self.register_token_generator("default", self._new_tokens)

    def consent(self, query: Mapping[str, str], user: Tenant) -> Any:
        """The grant, with its `client` and `redirect_uri`."""
        return self.get_consent_grant(self._request("GET", query), user)

    def authorize(self, query: Mapping[str, str], user: Tenant, *, approve: bool) -> str:
        """Where the browser goes next."""
        grant = self.consent(query, user)
        return self.create_authorization_response(grant.request, user if approve else None, grant)[2]["Location"]

    def exchange(self, form: Mapping[str, str], authorization: str) -> Reply:
        return self.create_token_response(self._request("POST", form, authorization))

    def _request(self, method: str, fields: Mapping[str, str], authorization: str = "") -> OAuth2Request:
        if (fields.get("resource") or self.resource).lower().rstrip("/") not in (self.resource, self.origin.lower()):
            raise OAuth2Error(f"The resource is not {self.resource}.", error="invalid_target")
        headers: Any = {"Authorization": authorization} if authorization else {}
        request = _Request(method, self.origin, headers=headers)
        request.payload = BasicOAuth2Payload(
            {name: value for name, value in fields.items() if value and name != "scope"}
        )
        return request

    def _new_tokens(self, client: Client, user: Tenant, request: OAuth2Request, **_: Any) -> dict[str, Any]:
        tokens.keep(self.connection, "oauth_client", client.id, CLIENT_SECONDS, data=asdict(client))
        if refresh := request.refresh_token:
            return grants.issue(self.connection, refresh.grant)
        return grants.issue(self.connection, grants.begin(self.connection, user, client.id, client.name, self.resource))

    def query_client(self, client_id: str) -> Client | None:
        found = tokens.look_up(self.connection, "oauth_client", client_id)
        return Client(**found.data) if found else None

    def create_oauth2_request(self, request: OAuth2Request) -> OAuth2Request:
        return request

    def handle_response(self, status: int | None, body: Any, headers: list[tuple[str, str]]) -> Reply:
        return status or 400, body, dict(headers)

    def save_token(self, token: dict[str, Any], request: OAuth2Request) -> None:
        """They were stored when they were made."""

    def send_signal(self, name: str, *arguments: Any, **named: Any) -> None:
        """Nothing listens."""
