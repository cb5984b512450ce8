"""Discovery, registration and the token endpoint of the MCP authorization flow. Consent is a page."""

from typing import Annotated, Any

from authlib.oauth2 import OAuth2Error
from fastapi import APIRouter, Body, Depends, Request
from fastapi.responses import JSONResponse

from app.accounts import oauth, quotas
from app.api.callers import Anyone

router = APIRouter(include_in_schema=False)


@router.get("/.well-known/oauth-protected-resource")
@router.get(f"/.well-known/oauth-protected-resource{oauth.RESOURCE_PATH}")
def protected_resource(context: Anyone) -> dict[str, Any]:
    return {
        "resource": context.base_url + oauth.RESOURCE_PATH,
        "resource_name": "Twinproof",
        "authorization_servers": [context.base_url],
        "bearer_methods_supported": ["header"],
    }


@router.get("/.well-known/oauth-authorization-server")
def authorization_server(context: Anyone) -> dict[str, Any]:
    return {
        "issuer": context.base_url,
        "authorization_endpoint": f"{context.base_url}/oauth/authorize",
        "token_endpoint": f"{context.base_url}/oauth/token",
        "registration_endpoint": f"{context.base_url}/oauth/register",
        "response_types_supported": ["code"],
        "grant_types_supported": oauth.GRANT_TYPES,
        "authorization_response_iss_parameter_supported": True,
        "client_id_metadata_document_supported": True,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": oauth.AUTH_METHODS,
    }


@router.post("/oauth/register")
def register(context: Anyone, metadata: Annotated[dict[str, Any], Body()]) -> JSONResponse:
    quotas.limit_rate(context.backend, f"oauth:{context.address}", 60)
    try:
        with context.backend.db.write() as connection:
            return JSONResponse(oauth.register(connection, metadata), 201)
    except OAuth2Error as error:
        return JSONResponse(dict(error.get_body()), 400)


async def _fields(request: Request) -> dict[str, str]:
    return {name: value for name, value in (await request.form()).items() if isinstance(value, str)}


@router.post("/oauth/token")
def token(request: Request, context: Anyone, form: Annotated[dict[str, str], Depends(_fields)]) -> JSONResponse:
    try:
        with context.backend.db.write() as connection:
            server = oauth.Server(connection, context.base_url)
            status, body, headers = server.exchange(form, request.headers.get("authorization", ""))
    except OAuth2Error as error:
        return JSONResponse(dict(error.get_body()), 400)
    return JSONResponse(body, status, headers)
