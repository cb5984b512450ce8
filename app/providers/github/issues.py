"""Issues and their comments."""

from collections.abc import Iterable, Iterator
from typing import Any

from app.providers.github import base, repos, views
from app.providers.github.base import COMMENTS, ISSUES, LABELS, REPO, REPOS, Page, api, found
from app.twin.objects import Json
from app.twin.params import Params
from app.twin.refusals import ApiError, not_modelled
from app.twin.wire import Response
from app.twin.world import World

ISSUE = f"{REPO}/issues/{{number}}"


def numbered(w: World, repo: Json, number: str) -> Json:
    return found(w.first(ISSUES, _key=f"{repo['id']}#{number}"))


def tell(w: World, issue: Json, action: str, sender: str | None = None, **more: Any) -> None:
    repo = w.need(REPOS, w.save(issue, updated_at=base.now(w))["_repo"])
    if "_pull" in issue:
        base.emit(
            w,
            f"pull_request.{action}",
            repo,
            issue["id"],
            sender,
            number=issue["number"],
            pull_request=views.pull(w, issue),
            **more,
        )
    else:
        base.emit(w, f"issues.{action}", repo, issue["id"], sender, issue=views.issue(w, issue), **more)


def open_issue(w: World, repo: Json, p: Params, author: str | None = None, **more: Any) -> Json:
    if p.get("milestone"):
        raise not_modelled("GitHub milestones")
    number = w.save(repo, _numbers=repo["_numbers"] + 1, _open=repo["_open"] + 1)["_numbers"]
    text = {"title": p.needed("title", longest=256), "body": p.text("body", longest=65536)}
    state = {
        "state": "open",
        "state_reason": None,
        "locked": False,
        "comments": 0,
        "closed_at": None,
        "milestone": None,
    }
    notes = {
        "_repo": repo["id"],
        "_key": f"{repo['id']}#{number}",
        "_author": author or w.settings["owner"],
        "_labels": [],
        "_assignees": [],
    }
    issue = w.add(ISSUES, base.identity(w, "Issue") | {"number": number} | text | state | base.times(w) | notes | more)
    issue.update(_labels=_label_ids(w, repo, p), _assignees=p.texts("assignees") or p.texts("assignee"))
    tell(w, issue, "opened", author)
    for label in views.labels(w, issue):
        tell(w, issue, "labeled", author, label=label)
    return issue


def _label_ids(w: World, repo: Json, p: Params) -> list[int]:
    """A label that the repository lacks is created."""
    given = p.raw if isinstance(p.raw, list) else p.sequence("labels")
    names = [Params(one if isinstance(one, dict) else {"name": one}).needed("name") for one in given]
    labels = [repos.label_named(w, repo, name) or repos.new_label(w, repo, Params({"name": name})) for name in names]
    return list(dict.fromkeys(label["id"] for label in labels))


def _replace(w: World, issue: Json, field: str, wanted: list[Any]) -> None:
    """Labels or assignees, with an event for each one that comes or goes."""
    verb, repo, held = (
        "labeled" if field == "_labels" else "assigned",
        w.need(REPOS, issue["_repo"]),
        list(issue[field]),
    )
    for item in [one for one in held if one not in wanted] + [one for one in dict.fromkeys(wanted) if one not in held]:
        (issue[field].remove if item in held else issue[field].append)(item)
        about: Json = (
            {"label": repos.show_label(w, repo, w.need(LABELS, item))}
            if field == "_labels"
            else {"assignee": base.user(w, item)}
        )
        tell(w, issue, f"un{verb}" if item in held else verb, **about)


def set_state(w: World, issue: Json, state: str, reason: str | None = None, sender: str | None = None) -> None:
    if state == issue["state"]:
        return
    if issue.get("_pull", {}).get("merged_at") and state == "open":
        raise base.invalid(
            "PullRequest", "custom", "state", "state cannot be changed. The pull request has been merged."
        )
    repo, closing = w.need(REPOS, issue["_repo"]), state == "closed"
    w.save(repo, _open=repo["_open"] + (-1 if closing else 1))
    issue.update(
        state=state,
        state_reason=reason or ("completed" if closing else "reopened"),
        closed_at=base.now(w) if closing else None,
    )
    tell(w, issue, "closed" if closing else "reopened", sender)


def edit(w: World, issue: Json, p: Params) -> Json:
    wanted = p.given("body") | {"title": p.text("title", issue["title"], longest=256)}
    if changes := {name: {"from": issue[name]} for name, value in wanted.items() if issue[name] != value}:
        tell(w, w.save(issue, **wanted), "edited", changes=changes)
    if "labels" in p:
        _replace(w, issue, "_labels", _label_ids(w, w.need(REPOS, issue["_repo"]), p))
    if "assignees" in p:
        _replace(w, issue, "_assignees", p.texts("assignees"))
    reason = p.text("state_reason", among=("completed", "not_planned", "duplicate", "reopened"))
    set_state(w, issue, p.text("state", issue["state"], among=("open", "closed")), reason)
    return issue


def matching(w: World, repo: Json, p: Params) -> Iterable[Json]:
    state, newest_first = (
        p.text("state", "open", among=("open", "closed", "all")),
        p.text("direction", "desc") == "desc",
    )
    wanted = {name.strip().lower() for name in p.text("labels", "").split(",") if name}
    where = {"_repo": repo["id"], "state": None if state == "all" else state, "_author": p.text("creator")}

    def assigned(issue: Json) -> bool:
        held = issue["_assignees"]
        return {None: True, "none": not held, "*": bool(held)}.get(p.text("assignee"), p.text("assignee") in held)

    issues: Iterator[Json] = (
        issue
        for issue in w.select(ISSUES, where, descending=newest_first)
        if issue["updated_at"] >= p.text("since", "") and assigned(issue)
        if not wanted or wanted <= {label["name"].lower() for label in views.labels(w, issue)}
    )
    field = {"updated": "updated_at", "comments": "comments"}.get(p.text("sort"))
    return sorted(issues, key=lambda issue: issue[field], reverse=newest_first) if field else issues


@api(f"POST {REPO}/issues", "issues.create", status=201)
def create(w: World, p: Params, owner: str, name: str) -> Json:
    repo = repos.writable(w, owner, name)
    if not repo["has_issues"]:
        raise ApiError(410, None, "Issues has been disabled in this repository.")
    return views.issue(w, open_issue(w, repo, p))


@api(f"GET {REPO}/issues", "issues.list")
def list_issues(w: World, p: Params, owner: str, name: str) -> Page:
    return base.paged(w, p, matching(w, repos.named(w, owner, name), p), lambda issue: views.issue(w, issue))


@api(f"GET {ISSUE}", "issues.get")
def get(w: World, p: Params, owner: str, name: str, number: str) -> Json:
    return views.issue(w, numbered(w, repos.named(w, owner, name), number))


@api(f"PATCH {ISSUE}", "issues.update")
def update(w: World, p: Params, owner: str, name: str, number: str) -> Json:
    return views.issue(w, edit(w, numbered(w, repos.writable(w, owner, name), number), p))


@api(f"GET {ISSUE}/labels", "issues.list_labels")
@api(f"POST {ISSUE}/labels", "issues.add_labels", noun="labels added")
@api(f"PUT {ISSUE}/labels", "issues.set_labels")
def labels(w: World, p: Params, owner: str, name: str, number: str) -> list[Json]:
    repo = repos.named(w, owner, name)
    issue = numbered(w, repo, number)
    _replace(w, issue, "_labels", ([] if w.request.method == "PUT" else issue["_labels"]) + _label_ids(w, repo, p))
    return views.labels(w, issue)


@api(f"DELETE {ISSUE}/labels/{{name}}", "issues.remove_label")
def remove_label(w: World, p: Params, owner: str, name: str, number: str, label_name: str) -> list[Json]:
    repo = repos.writable(w, owner, name)
    issue, label = numbered(w, repo, number), repos.label_named(w, repo, label_name)
    if label is None or label["id"] not in issue["_labels"]:
        raise ApiError(404, None, "Label does not exist")
    _replace(w, issue, "_labels", [one for one in issue["_labels"] if one != label["id"]])
    return views.labels(w, issue)


@api(f"POST {ISSUE}/assignees", "issues.add_assignees", status=201)
def assign(w: World, p: Params, owner: str, name: str, number: str) -> Json:
    issue = numbered(w, repos.writable(w, owner, name), number)
    _replace(w, issue, "_assignees", issue["_assignees"] + p.texts("assignees"))
    return views.issue(w, issue)


def _tell_of_comment(w: World, comment: Json, action: str, **more: Any) -> Json:
    issue, shown = w.need(ISSUES, comment["_issue"]), views.comment(w, comment)
    w.save(issue, updated_at=base.now(w), comments=issue["comments"] + {"created": 1, "deleted": -1}.get(action, 0))
    about = {"issue": views.issue(w, issue), "comment": shown}
    base.emit(
        w, f"issue_comment.{action}", w.need(REPOS, issue["_repo"]), issue["id"], comment["_author"], **about, **more
    )
    return shown


def add_comment(w: World, issue: Json, body: str, author: str) -> Json:
    comment = (
        base.identity(w, "IssueComment") | base.times(w) | {"body": body, "_issue": issue["id"], "_author": author}
    )
    return _tell_of_comment(w, w.add(COMMENTS, comment), "created")


def _comment(w: World, repo: Json, comment_id: str) -> Json:
    comment = found(w.get(COMMENTS, comment_id))
    return found(comment if w.need(ISSUES, comment["_issue"])["_repo"] == repo["id"] else None)


@api(f"POST {ISSUE}/comments", "comments.create", noun="comments posted", status=201)
def create_comment(w: World, p: Params, owner: str, name: str, number: str) -> Json:
    return add_comment(
        w, numbered(w, repos.writable(w, owner, name), number), p.needed("body", longest=65536), w.settings["owner"]
    )


@api(f"GET {ISSUE}/comments", "comments.list")
def list_comments(w: World, p: Params, owner: str, name: str, number: str) -> Page:
    comments = w.select(COMMENTS, {"_issue": numbered(w, repos.named(w, owner, name), number)["id"]})
    return base.paged(
        w, p, (one for one in comments if one["updated_at"] >= p.text("since", "")), lambda one: views.comment(w, one)
    )


@api(f"GET {REPO}/issues/comments/{{id}}", "comments.get")
def get_comment(w: World, p: Params, owner: str, name: str, comment_id: str) -> Json:
    return views.comment(w, _comment(w, repos.named(w, owner, name), comment_id))


@api(f"PATCH {REPO}/issues/comments/{{id}}", "comments.update")
def update_comment(w: World, p: Params, owner: str, name: str, comment_id: str) -> Json:
    comment, body = _comment(w, repos.writable(w, owner, name), comment_id), p.needed("body", longest=65536)
    if body == comment["body"]:
        return views.comment(w, comment)
    changes = {"body": {"from": comment["body"]}}
    return _tell_of_comment(w, w.save(comment, body=body, updated_at=base.now(w)), "edited", changes=changes)


@api(f"DELETE {REPO}/issues/comments/{{id}}", "comments.delete")
def delete_comment(w: World, p: Params, owner: str, name: str, comment_id: str) -> Response:
    comment = _comment(w, repos.writable(w, owner, name), comment_id)
    w.remove(comment)
    _tell_of_comment(w, comment, "deleted")
    return Response(204)
