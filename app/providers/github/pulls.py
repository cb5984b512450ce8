"""Pull requests and their reviews."""

from app.providers.github import base, issues, repos, views
from app.providers.github.base import ISSUES, REPO, REVIEWS, Page, api, found
from app.twin.objects import Json
from app.twin.params import Params
from app.twin.refusals import ApiError
from app.twin.wire import Response
from app.twin.world import World

PULL = f"{REPO}/pulls/{{number}}"
_VERDICTS = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


def _pull(w: World, repo: Json, number: str) -> Json:
    issue = issues.numbered(w, repo, number)
    return found(issue if "_pull" in issue else None)


def open_pull(w: World, repo: Json, p: Params, author: str | None = None) -> Json:
    ends = {}
    for end in ("head", "base"):
        branch = p.needed(end).rpartition(":")[2]
        if branch not in repo["_branches"] and not w.lenient:
            raise base.invalid("PullRequest", "invalid", end)
        ends[end] = {"ref": branch, "sha": repo["_branches"].get(branch) or w.hex(40)}
    route = f"{ends['head']['ref']} {ends['base']['ref']}"
    if ends["head"]["ref"] == ends["base"]["ref"]:
        raise base.invalid("PullRequest", "custom", message=f"No commits between {p.text('base')} and {p.text('head')}")
    if w.first(ISSUES, _repo=repo["id"], _route=route, state="open"):
        raise base.invalid(
            "PullRequest",
            "custom",
            message=f"A pull request already exists for {repo['_login']}:{ends['head']['ref']}.",
        )
    details = ends | {"draft": p.flag("draft", False), "merged_at": None, "merge_commit_sha": None}
    return issues.open_issue(w, repo, p, author, _pull=details, _route=route)


@api(f"POST {REPO}/pulls", "pulls.create", noun="pull requests opened", status=201)
def create(w: World, p: Params, owner: str, name: str) -> Json:
    return views.pull(w, open_pull(w, repos.writable(w, owner, name), p))


@api(f"GET {REPO}/pulls", "pulls.list")
def list_pulls(w: World, p: Params, owner: str, name: str) -> Page:
    ends = {end: p.text(end).rpartition(":")[2] for end in ("head", "base") if p.text(end)}
    pulls = (one for one in issues.matching(w, repos.named(w, owner, name), p) if "_pull" in one)
    wanted = (one for one in pulls if all(one["_pull"][end]["ref"] == branch for end, branch in ends.items()))
    return base.paged(w, p, wanted, lambda one: views.pull(w, one))


@api(f"GET {PULL}", "pulls.get")
def get(w: World, p: Params, owner: str, name: str, number: str) -> Json:
    return views.pull(w, _pull(w, repos.named(w, owner, name), number))


@api(f"PATCH {PULL}", "pulls.update", noun="pull requests updated")
def update(w: World, p: Params, owner: str, name: str, number: str) -> Json:
    return views.pull(w, issues.edit(w, _pull(w, repos.writable(w, owner, name), number), p))


@api(f"PUT {PULL}/merge", "pulls.merge", noun="pull requests merged")
def merge(w: World, p: Params, owner: str, name: str, number: str) -> Json:
    repo = repos.writable(w, owner, name)
    pull = _pull(w, repo, number)
    details = pull["_pull"]
    if pull["state"] != "open" or details["draft"]:
        raise ApiError(
            405, None, "Pull Request is still a draft" if details["draft"] else "Pull Request is not mergeable"
        )
    if p.text("sha", details["head"]["sha"]) != details["head"]["sha"]:
        raise ApiError(409, None, "Head branch was modified. Review and try the merge again.")
    details.update(merged_at=base.now(w), merge_commit_sha=w.hex(40))
    w.save(repo, _branches=repo["_branches"] | {details["base"]["ref"]: details["merge_commit_sha"]})
    issues.set_state(w, pull, "closed")
    return {"sha": details["merge_commit_sha"], "merged": True, "message": "Pull Request successfully merged"}


@api(f"GET {PULL}/merge", "pulls.check_merged")
def check_merged(w: World, p: Params, owner: str, name: str, number: str) -> Response:
    found(_pull(w, repos.named(w, owner, name), number)["_pull"]["merged_at"])
    return Response(204)


@api(f"POST {PULL}/reviews", "reviews.create")
def create_review(w: World, p: Params, owner: str, name: str, number: str) -> Json:
    repo = repos.writable(w, owner, name)
    pull, state = _pull(w, repo, number), _VERDICTS.get(p.text("event", among=_VERDICTS), "PENDING")
    if state in ("APPROVED", "CHANGES_REQUESTED") and pull["_author"] == w.settings["owner"]:
        raise base.invalid(
            "PullRequestReview", "custom", message="Can not approve or request changes on your own pull request"
        )
    fields = {
        "body": p.text("body", ""),
        "state": state,
        "commit_id": pull["_pull"]["head"]["sha"],
        "submitted_at": base.now(w),
    }
    shown = views.review(
        w, w.add(REVIEWS, base.identity(w, "Review") | fields | {"_issue": pull["id"], "_author": w.settings["owner"]})
    )
    if state != "PENDING":
        about = {"review": shown | {"state": state.lower()}, "pull_request": views.pull(w, pull)}
        base.emit(w, "pull_request_review.submitted", repo, pull["id"], None, **about)
    return shown


@api(f"GET {PULL}/reviews", "reviews.list")
def list_reviews(w: World, p: Params, owner: str, name: str, number: str) -> Page:
    reviews = w.select(REVIEWS, {"_issue": _pull(w, repos.named(w, owner, name), number)["id"]})
    return base.paged(w, p, reviews, lambda one: views.review(w, one))
