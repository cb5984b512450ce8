"""What GitHub's resources share. Links are built when an object is shown, from the base that the caller used."""

import base64
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from app.twin.objects import Json, Kind, public
from app.twin.params import Params, encode_form
from app.twin.refusals import ApiError
from app.twin.routes import Api
from app.twin.timing import iso
from app.twin.world import World

api = Api()

REPOS = Kind("repository", index=("_name", "_owner"))
ISSUES = Kind("issue", index=("_key", "_route", "_repo"))
COMMENTS = Kind("comment", index=("_issue",))
REVIEWS = Kind("review", index=("_issue",))
LABELS = Kind("label", index=("_key", "_repo"))
HOOKS = Kind("hook", index=("_repo",))

REPO = "/repos/{owner}/{repo}"
LARGEST_PAGE = 100
_USER_LINKS = (
    "followers following{/other_user} gists{/gist_id} starred{/owner}{/repo} subscriptions repos"
    " events{/privacy} received_events"
)
_REPO_LINKS = (
    "assignees{/user} branches{/branch} collaborators{/collaborator} comments{/number} commits{/sha}"
    " compare/{base}...{head} contents/{+path} contributors deployments downloads events forks git/commits{/sha}"
    " git/refs{/sha} git/tags{/sha} issues{/number} keys{/key_id} labels{/name} languages merges milestones{/number}"
    " notifications pulls{/number} releases{/id} stargazers statuses/{sha} subscribers subscription tags teams hooks"
)
_RENAMED_LINKS = {
    "archive_url": "{archive_format}{/ref}",
    "blobs_url": "git/blobs{/sha}",
    "trees_url": "git/trees{/sha}",
    "issue_comment_url": "issues/comments{/number}",
    "issue_events_url": "issues/events{/number}",
}


@dataclass(frozen=True)
class Page:
    items: list[Json]
    link: str


def now(w: World) -> str:
    return iso(w.now, "seconds")


def identity(w: World, kind: str) -> Json:
    number = 700_000_000 + w.next_number()
    return {"id": number, "node_id": base64.b64encode(f"{kind}{number}".encode()).decode()}


def times(w: World) -> Json:
    return {"created_at": now(w), "updated_at": now(w)}


def found(value: Json | None) -> Json:
    if value is None:
        raise ApiError(404, None, "Not Found")
    return value


def invalid(resource: str, code: str, field: str | None = None, message: str | None = None) -> ApiError:
    problem = {"resource": resource, "code": code, "field": field, "message": message}
    return ApiError(422, None, "Validation Failed", errors=[{name: value for name, value in problem.items() if value}])


def _links(url: str, paths: str) -> Json:
    return {f"{path.partition('{')[0].strip('/').replace('/', '_')}_url": f"{url}/{path}" for path in paths.split()}


def user(w: World, login: str) -> Json:
    number, url = zlib.crc32(login.lower().encode()) % 10**8, f"{w.base_url}/users/{login}"
    names = {"login": login, "id": number, "node_id": base64.b64encode(f"User{number}".encode()).decode()}
    links = {"url": url, "html_url": f"https://github.com/{login}", "organizations_url": f"{url}/orgs"}
    avatar = {"avatar_url": f"https://avatars.githubusercontent.com/u/{number}", "gravatar_id": ""}
    return names | avatar | links | _links(url, _USER_LINKS) | {"type": "User", "site_admin": False}


def repo_url(w: World, repo: Json) -> str:
    return f"{w.base_url}/repos/{repo['full_name']}"


def show_repo(w: World, repo: Json) -> Json:
    url, name = repo_url(w, repo), repo["full_name"]
    clones = {
        "git_url": f"git://github.com/{name}.git",
        "ssh_url": f"git@github.com:{name}.git",
        "clone_url": f"https://github.com/{name}.git",
    }
    links = _links(url, _REPO_LINKS) | {key: f"{url}/{path}" for key, path in _RENAMED_LINKS.items()}
    pages = dict.fromkeys(("html_url", "svn_url"), f"https://github.com/{name}")
    counts = dict.fromkeys(("open_issues", "open_issues_count"), repo["_open"])
    return public(repo) | {"owner": user(w, repo["_login"]), "url": url} | pages | links | clones | counts


def emit(w: World, event_type: str, repo: Json, object_id: Any, sender: str | None = None, **payload: Any) -> None:
    if w.quiet:
        return
    action = {"action": event_type.partition(".")[2]} if "." in event_type else {}
    context = {"repository": show_repo(w, repo), "sender": user(w, sender or w.settings["owner"])}
    w.emit(w.uuid(), event_type, object_id, action | payload | context)


def paged(w: World, p: Params, values: Iterable[Json], show: Callable[[Json], Json]) -> Page:
    size, number = min(p.integer("per_page", 30) or 30, LARGEST_PAGE), max(p.integer("page", 1, most=10**9), 1)
    rows = list(islice(values, (number - 1) * size, number * size + 1))
    pages = ({"next": number + 1} if len(rows) > size else {}) | (
        {"prev": number - 1, "first": 1} if number > 1 else {}
    )
    links = (
        f'<{w.base_url}{w.request.path}?{encode_form(p.values | {"page": page})}>; rel="{rel}"'
        for rel, page in pages.items()
    )
    return Page([show(one) for one in rows[:size]], ", ".join(links))
