"""GitHub. An event's type is the `X-GitHub-Event` header, then a dot and the body's `action` if it has one."""

from app.twin.fingerprint import Fingerprint

_EVENTS = {
    "issues": "opened edited closed reopened labeled unlabeled assigned unassigned",
    "issue_comment": "created edited deleted",
    "pull_request": "opened edited closed reopened labeled unlabeled assigned unassigned",
    "pull_request_review": "submitted",
    "label": "created deleted",
    "repository": "created edited deleted",
}

FINGERPRINT = Fingerprint(
    title="GitHub",
    python_modules=("github", "githubkit", "gidgethub", "github3", "ghapi"),
    node_packages=("@octokit/", "octokit", "probot"),
    hosts=("api.github.com",),
    env_words=("GITHUB", "GH"),
    signature_headers=("x-hub-signature-256", "x-hub-signature"),
    event_types=(
        "ping",
        "create",
        *(f"{name}.{action}" for name, actions in _EVENTS.items() for action in actions.split()),
    ),
)
