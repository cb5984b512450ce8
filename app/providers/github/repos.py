"""Users, repositories, branches, labels and hooks."""

import re
from urllib.parse import quote

from app.providers.github import base
from app.providers.github.base import HOOKS, LABELS, REPO, REPOS, Page, api, found
from app.twin import outbox
from app.twin.objects import Json, clone, public
from app.twin.params import Params
from app.twin.refusals import ApiError, not_modelled
from app.twin.wire import Response
from app.twin.world import World

_ZEROS = (
    "forks forks_count stargazers_count watchers watchers_count size subscribers_count network_count _open _numbers"
)
_ON = "has_issues has_projects has_wiki has_downloads"
_OFF = "private fork has_pages archived disabled"


def new_repo(w: World, login: str, p: Params) -> Json:
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", p.needed("name", longest=100))
    full_name = f"{login}/{name}"
    if w.first(REPOS, _name=full_name.lower()):
        raise base.invalid("Repository", "custom", "name", "name already exists on this account")
    repo = base.identity(w, "Repository") | {
        "name": name,
        "full_name": full_name,
        "default_branch": "main",
        "topics": [],
    }
    repo |= dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")) | dict.fromkeys(
        _ZEROS.split(), 0
    )
    repo |= (
        dict.fromkeys(_ON.split(), True)
        | dict.fromkeys(_OFF.split(), False)
        | base.times(w)
        | {"pushed_at": base.now(w)}
    )
    repo |= {"_name": full_name.lower(), "_login": login, "_owner": login.lower(), "_branches": {"main": w.hex(40)}}
    _apply(repo, p)
    base.emit(w, "repository.created", w.add(REPOS, repo), repo["id"])
    return repo


def _apply(repo: Json, p: Params) -> None:
    repo.update(p.given("description", "homepage"))
    repo.update({name: p.flag(name, repo[name]) for name in (*_ON.split(), "private", "archived")})
    repo["visibility"] = "private" if repo["private"] else "public"


def named(w: World, owner: str, name: str) -> Json:
    full_name = f"{owner}/{name}".lower()
    repo = w.first(REPOS, _name=full_name)
    if repo is None and w.lenient and full_name not in w.state.get("deleted_repos", ()):
        with w.quietly():
            repo = new_repo(w, owner, Params({"name": name}))
    return found(repo)


def writable(w: World, owner: str, name: str) -> Json:
    repo = named(w, owner, name)
    if repo["archived"]:
        raise ApiError(403, None, "Repository was archived so is read-only.")
    return repo


@api("GET /user", "users.get_authenticated")
@api("GET /users/{login}", "users.get")
def get_user(w: World, p: Params, login: str | None = None) -> Json:
    login = login or w.settings["owner"]
    profile = dict.fromkeys(("name", "company", "blog", "location", "email", "hireable", "bio"))
    counts = dict.fromkeys(("public_gists", "followers", "following"), 0)
    counts["public_repos"] = w.count(REPOS, {"_owner": login.lower(), "private": False})
    return base.user(w, login) | profile | counts | dict.fromkeys(("created_at", "updated_at"), "2020-01-01T00:00:00Z")


@api("GET /rate_limit", "rate_limit.get")
def rate_limit(w: World, p: Params) -> Json:
    rate = {"limit": 5000, "remaining": 5000, "reset": int(w.wall()) + 3600, "used": 0}
    return {"resources": {"core": rate, "search": rate, "graphql": rate}, "rate": rate}


@api("POST /user/repos", "repos.create", status=201)
@api("POST /orgs/{org}/repos", "repos.create_in_org", noun="repos created", status=201)
def create(w: World, p: Params, org: str | None = None) -> Json:
    return base.show_repo(w, new_repo(w, org or w.settings["owner"], p))


@api("GET /user/repos", "repos.list")
@api("GET /users/{login}/repos", "repos.list")
@api("GET /orgs/{org}/repos", "repos.list")
def list_repos(w: World, p: Params, login: str | None = None) -> Page:
    repos = w.select(REPOS, {"_owner": login and login.lower()}, descending=p.text("direction") == "desc")
    return base.paged(w, p, repos, lambda repo: base.show_repo(w, repo))


@api(f"GET {REPO}", "repos.get")
def get(w: World, p: Params, owner: str, name: str) -> Json:
    return base.show_repo(w, named(w, owner, name))


@api(f"PATCH {REPO}", "repos.update")
def update(w: World, p: Params, owner: str, name: str) -> Json:
    repo = named(w, owner, name)
    if p.text("name", repo["name"]) != repo["name"]:
        raise not_modelled("renaming a GitHub repository")
    before = clone(repo)
    _apply(repo, p)
    if changes := {field: {"from": value} for field, value in before.items() if repo[field] != value}:
        base.emit(w, "repository.edited", w.save(repo, updated_at=base.now(w)), repo["id"], changes=changes)
    return base.show_repo(w, repo)


@api(f"DELETE {REPO}", "repos.delete")
def delete(w: World, p: Params, owner: str, name: str) -> Response:
    repo = named(w, owner, name)
    base.emit(w, "repository.deleted", repo, repo["id"])
    for hook in list(w.select(HOOKS, {"_repo": repo["id"]})):
        outbox.remove_endpoint(w, str(hook["id"]))
    w.remove(repo)
    if w.lenient:
        w.state["deleted_repos"] = [*w.state.get("deleted_repos", ()), repo["_name"]]
    return Response(204)


def _ref(w: World, repo: Json, branch: str) -> Json:
    sha, url = repo["_branches"].get(branch), base.repo_url(w, repo)
    found(sha)
    commit = {"type": "commit", "sha": sha, "url": f"{url}/git/commits/{sha}"}
    return {
        "ref": f"refs/heads/{branch}",
        "node_id": f"REF_{sha[:16]}",
        "url": f"{url}/git/refs/heads/{branch}",
        "object": commit,
    }


@api(f"GET {REPO}/git/ref/heads/{{branch...}}", "refs.get")
@api(f"GET {REPO}/git/refs/heads/{{branch...}}", "refs.get")
def get_ref(w: World, p: Params, owner: str, name: str, branch: str) -> Json:
    return _ref(w, named(w, owner, name), branch)


@api(f"POST {REPO}/git/refs", "refs.create", noun="branches created", status=201)
def create_ref(w: World, p: Params, owner: str, name: str) -> Json:
    repo, branch = writable(w, owner, name), p.needed("ref").removeprefix("refs/heads/")
    if branch == p.text("ref"):
        raise not_modelled("GitHub references other than refs/heads/")
    if branch in repo["_branches"]:
        raise ApiError(422, None, "Reference already exists")
    w.save(repo, _branches=repo["_branches"] | {branch: p.needed("sha")})
    base.emit(w, "create", repo, repo["id"], ref=branch, ref_type="branch", master_branch=repo["default_branch"])
    return _ref(w, repo, branch)


@api(f"GET {REPO}/branches", "branches.list")
def list_branches(w: World, p: Params, owner: str, name: str) -> Page:
    repo = named(w, owner, name)
    commits = {
        branch: {"sha": sha, "url": f"{base.repo_url(w, repo)}/commits/{sha}"}
        for branch, sha in repo["_branches"].items()
    }
    return base.paged(
        w, p, ({"name": branch, "commit": commits[branch], "protected": False} for branch in sorted(commits)), dict
    )


def show_label(w: World, repo: Json, label: Json) -> Json:
    return public(label) | {"url": f"{base.repo_url(w, repo)}/labels/{quote(label['name'], safe='')}"}


def label_named(w: World, repo: Json, name: str) -> Json | None:
    return w.first(LABELS, _key=f"{repo['id']}/{name.lower()}")


def new_label(w: World, repo: Json, p: Params) -> Json:
    name, color = p.needed("name", longest=50), p.text("color", "ededed")
    if label_named(w, repo, name):
        raise base.invalid("Label", "already_exists", "name")
    if not re.fullmatch("[0-9a-fA-F]{6}", color):
        raise base.invalid("Label", "invalid", "color")
    fields = {"name": name, "color": color, "default": False, "description": p.text("description")}
    label = w.add(
        LABELS, base.identity(w, "Label") | fields | {"_repo": repo["id"], "_key": f"{repo['id']}/{name.lower()}"}
    )
    base.emit(w, "label.created", repo, label["id"], label=show_label(w, repo, label))
    return label


@api(f"POST {REPO}/labels", "labels.create", status=201)
def create_label(w: World, p: Params, owner: str, name: str) -> Json:
    repo = writable(w, owner, name)
    return show_label(w, repo, new_label(w, repo, p))


@api(f"GET {REPO}/labels", "labels.list")
def list_labels(w: World, p: Params, owner: str, name: str) -> Page:
    repo = named(w, owner, name)
    return base.paged(w, p, w.select(LABELS, {"_repo": repo["id"]}), lambda label: show_label(w, repo, label))


@api(f"GET {REPO}/labels/{{name}}", "labels.get")
def get_label(w: World, p: Params, owner: str, name: str, label_name: str) -> Json:
    repo = named(w, owner, name)
    return show_label(w, repo, found(label_named(w, repo, label_name)))


@api(f"DELETE {REPO}/labels/{{name}}", "labels.delete")
def delete_label(w: World, p: Params, owner: str, name: str, label_name: str) -> Response:
    repo = writable(w, owner, name)
    label = found(label_named(w, repo, label_name))
    w.remove(label)
    base.emit(w, "label.deleted", repo, label["id"], label=show_label(w, repo, label))
    return Response(204)


def _show_hook(w: World, repo: Json, hook: Json) -> Json:
    url = f"{base.repo_url(w, repo)}/hooks/{hook['id']}"
    return public(hook) | {"url": url, "test_url": f"{url}/test", "ping_url": f"{url}/pings"}


def _hook(w: World, repo: Json, hook_id: str) -> Json:
    hook = w.get(HOOKS, hook_id)
    return found(hook if hook and hook["_repo"] == repo["id"] else None)


@api(f"POST {REPO}/hooks", "hooks.create", status=201)
def create_hook(w: World, p: Params, owner: str, name: str) -> Json:
    repo, config = writable(w, owner, name), p.require("config").child("config")
    url, events, secret = config.needed("url"), p.texts("events") or ["push"], config.text("secret", "")
    if any(hook["config"]["url"] == url for hook in w.select(HOOKS, {"_repo": repo["id"]})):
        raise base.invalid("Hook", "custom", message="Hook already exists on this repository")
    if config.text("content_type", "form") != "json":
        raise not_modelled("GitHub hooks whose content_type is not json")
    shown = {"url": url, "content_type": "json", "insecure_ssl": "0"} | ({"secret": "********"} if secret else {})
    hook = {"type": "Repository", "id": base.identity(w, "Hook")["id"], "name": "web", "active": p.flag("active", True)}
    hook |= {"events": events, "config": shown, "last_response": {"code": None, "status": "unused", "message": None}}
    w.add(HOOKS, hook | base.times(w) | {"_repo": repo["id"]})
    patterns = ["ping", *events, *(f"{event}.*" for event in events)]
    outbox.set_endpoint(w, str(hook["id"]), url, patterns, secret, enabled=hook["active"], repo=repo["id"])
    ping(w, p, owner, name, str(hook["id"]))
    return get_hook(w, p, owner, name, str(hook["id"]))


@api(f"POST {REPO}/hooks/{{id}}/pings", "hooks.ping")
def ping(w: World, p: Params, owner: str, name: str, hook_id: str) -> Response:
    repo = named(w, owner, name)
    hook = _show_hook(w, repo, _hook(w, repo, hook_id))
    base.emit(w, "ping", repo, hook_id, zen="Keep it logically awesome.", hook_id=hook["id"], hook=hook)
    return Response(204)


@api(f"GET {REPO}/hooks/{{id}}", "hooks.get")
def get_hook(w: World, p: Params, owner: str, name: str, hook_id: str) -> Json:
    repo = named(w, owner, name)
    return _show_hook(w, repo, _hook(w, repo, hook_id))


@api(f"GET {REPO}/hooks", "hooks.list")
def list_hooks(w: World, p: Params, owner: str, name: str) -> Page:
    repo = named(w, owner, name)
    return base.paged(w, p, w.select(HOOKS, {"_repo": repo["id"]}), lambda hook: _show_hook(w, repo, hook))


@api(f"DELETE {REPO}/hooks/{{id}}", "hooks.delete")
def delete_hook(w: World, p: Params, owner: str, name: str, hook_id: str) -> Response:
    w.remove(_hook(w, named(w, owner, name), hook_id))
    outbox.remove_endpoint(w, hook_id)
    return Response(204)
