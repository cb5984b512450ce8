"""Keeps one comment on a pull request up to date."""

from itertools import count
from typing import Any

import httpx

from app.errors import TwinproofError

_ACTIONS_BOT = "github-actions[bot]"
_PAGE = 100


class NotCommented(TwinproofError):
    code = "not_commented"


def keep_comment(api_url: str, token: str, repository: str, number: int, marker: str, text: str) -> None:
    """Only a comment of the token's own user counts as the earlier one: anyone can copy the marker."""
    headers = {"authorization": f"Bearer {token}", "accept": "application/vnd.github+json"}
    issues, body = f"/repos/{repository}/issues", {"body": f"{marker}\n{text}"}
    try:
        with httpx.Client(base_url=api_url, headers=headers, timeout=30) as client:
            # A workflow's own token may not ask who it is.
            user = client.get("/user")
            login = user.json()["login"] if user.is_success else _ACTIONS_BOT
            earlier = _own_comment(client, f"{issues}/{number}/comments", login, marker)
            if earlier:
                client.patch(f"{issues}/comments/{earlier['id']}", json=body).raise_for_status()
            else:
                client.post(f"{issues}/{number}/comments", json=body).raise_for_status()
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        advice = "A fork's token is read-only; others need `pull-requests: write`." if status in (401, 403, 404) else ""
        raise NotCommented(cause=f"GitHub answered {status} to the comment.", next_step=advice) from error
    except (httpx.HTTPError, ValueError) as error:
        raise NotCommented(cause=f"GitHub did not answer ({type(error).__name__}).", next_step="") from error


def _own_comment(client: httpx.Client, path: str, login: str, marker: str) -> Any:
    for page in count(1):
        comments = client.get(path, params={"per_page": _PAGE, "page": page}).raise_for_status().json()
        for comment in comments:
            if (comment["user"] or {}).get("login") == login and (comment["body"] or "").startswith(marker):
                return comment
        if len(comments) < _PAGE:
            break
    return None
