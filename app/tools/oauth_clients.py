"""MCP clients whose id is the URL of a document that describes them."""

import asyncio
import re

import orjson
from authlib.oauth2 import OAuth2Error

from app.accounts import oauth, quotas
from app.errors import BadInput
from app.runs.outbound import GuardedClient
from app.tools.context import Context

MAX_DOCUMENT_BYTES = 16 * 2**10
_URL = re.compile(r"https://[^/?#@\\\s]+(?!.*/\.\.?(/|$))/[^#\s]+")


def learn(context: Context, client_id: str) -> None:
    """Fetch the document anew, so that the user is asked about what it says today. Call it from a plain thread."""
    if "://" not in client_id:
        return
    if len(client_id) > 500 or not _URL.fullmatch(client_id):
        raise _unusable("its id must be an https URL with a path")
    quotas.limit_rate(context.backend, f"oauth:{context.tenant.id}", 60)
    client, headers = GuardedClient.for_server(context.backend.settings), {"accept": "application/json"}
    answer = asyncio.run(
        client.request("GET", client_id, headers=headers, timeout=10, max_bytes=MAX_DOCUMENT_BYTES + 1)
    )
    if answer.status != 200:
        raise _unusable(f"its address answered {answer.status}")
    if len(answer.body) > MAX_DOCUMENT_BYTES:
        raise _unusable(f"it is over {MAX_DOCUMENT_BYTES >> 10} KiB")
    try:
        with context.backend.db.write() as connection:
            oauth.register_document(connection, client_id, orjson.loads(answer.body))
    except orjson.JSONDecodeError:
        raise _unusable("it is not JSON") from None
    except OAuth2Error as error:
        raise _unusable(str(error.description).rstrip(".")) from None


def _unusable(why: str) -> BadInput:
    return BadInput(
        cause=f"The document that describes this client can't be used: {why}.",
        next_step="Tell the client's makers, or give the client a key instead.",
    )
