"""GitHub's manners on the wire, and its stories."""

import hmac
import math
import re
from collections.abc import Sequence
from typing import Any

import orjson

from app.providers.github import FINGERPRINT, base, issues, pulls, repos
from app.providers.github.base import ISSUES
from app.twin import filling
from app.twin.objects import Json
from app.twin.params import Params, flat_form
from app.twin.provider import Provider, Story
from app.twin.refusals import ApiError, Refusal
from app.twin.signing import NOT_ASCII, SignedWebhooks, hex_hmac
from app.twin.stories import Activity, Event, Listings, Person, StoryError, Webhooks
from app.twin.wire import Request, Response
from app.twin.world import World


def _home(w: World) -> Json:
    return repos.named(w, w.settings["owner"], w.settings["repo"].rpartition("/")[2])


class GitHubWebhooks(SignedWebhooks):
    signature_headers = FINGERPRINT.signature_headers
    signs_time = False
    ordered = False
    oddities = tuple(("repository.description", text) for text in (orjson.Fragment(rb'"\u001B[1mDemo"'), NOT_ASCII))

    def _delivery(self, event: Event, url: str, at: int, secrets: Sequence[str]) -> tuple[dict[str, str], bytes]:
        body, repo_id = orjson.dumps(event.payload), str(event.payload["repository"]["id"])
        headers = {
            "content-type": "application/json",
            "user-agent": "GitHub-Hookshot/044aadd",
            "accept": "*/*",
            "x-github-delivery": event.id,
            "x-github-event": event.type.partition(".")[0],
            "x-github-hook-id": str(event.payload.get("hook_id", repo_id)),
            "x-github-hook-installation-target-id": repo_id,
            "x-github-hook-installation-target-type": "repository",
        }
        headers["x-hub-signature"] = "sha1=" + hmac.digest(secrets[-1].encode(), body, "sha1").hex()
        headers["x-hub-signature-256"] = "sha256=" + hex_hmac(secrets[-1], body)
        return headers, body

    def _stir(self) -> None:
        repo = _home(self.w)
        label = repos.new_label(self.w, repo, Params({"name": f"trial-{self.w.hex(6)}"}))
        repos.delete_label(self.w, Params({}), repo["_login"], repo["name"], label["name"])


class GitHubActivity(Story, Activity):
    kinds = ("issue", "pull request")

    def begin(self, person: Person, kind: str | None = None) -> str:
        login, repo = re.sub("[^a-z0-9]+", "-", person.email.partition("@")[0].lower()), _home(self.w)
        if kind == "pull request":
            branch = f"fix-{self.w.hex(8)}"
            if not self.w.lenient:
                self.w.save(repo, _branches=repo["_branches"] | {branch: self.w.hex(40)})
            change = Params({"title": f"Fix the export for {person.name}", "head": branch, "base": "main"})
            return str(pulls.open_pull(self.w, repo, change, login)["id"])
        report = Params({"title": f"The export fails for {person.name}", "body": "It stops at the second page."})
        return str(issues.open_issue(self.w, repo, report, login)["id"])

    def proceed(self, object_id: str) -> None:
        issue = base.found(self.w.get(ISSUES, object_id))
        issues.add_comment(self.w, issue, f"It still happens (report {issue['comments'] + 2}).", issue["_author"])

    def end(self, object_id: str) -> None:
        issue = base.found(self.w.get(ISSUES, object_id))
        if issue["state"] == "closed":
            raise StoryError(f"Issue {issue['number']} is already closed.")
        if "_pull" in issue:
            repo = self.w.need(base.REPOS, issue["_repo"])
            pulls.merge(self.w, Params({}), repo["_login"], repo["name"], str(issue["number"]))
        else:
            issues.set_state(self.w, issue, "closed", sender=issue["_author"])


class GitHubListings(Story, Listings):
    largest_page = base.LARGEST_PAGE

    def fill(self, request: Request, count: int, *, varied: bool = False) -> list[str]:
        found, query = base.api.find(request.method, request.path), Params(flat_form(request.query))
        operation, path = (found[0].name, found[1]) if found else (request.path, ())
        other = {"open": "closed", "closed": "open"}.get(query.text("state", "open"))
        stateful = varied and other and operation in ("issues.list", "pulls.list")
        excluded = [Params(query.values | {"state": other})] if stateful else []
        with self.w.quietly():
            return filling.interleaved(
                count, lambda one, _: str(self._make(operation, path, one)["id"]), query, excluded
            )

    def _make(self, operation: str, path: tuple[str, ...], query: Params) -> Json:
        w, name = self.w, f"item-{self.w.hex(8)}"
        if operation == "repos.list":
            return repos.new_repo(w, path[0] if path else w.settings["owner"], Params({"name": name}))
        if operation not in ("issues.list", "pulls.list", "comments.list", "labels.list"):
            raise StoryError(f"The twin can't fill {operation}.")
        repo = repos.named(w, *path[:2])
        if operation == "labels.list":
            return repos.new_label(w, repo, Params({"name": name}))
        if operation == "comments.list":
            return issues.add_comment(w, issues.numbered(w, repo, path[2]), "Me too.", "sam")
        fields = {"title": f"Fix {name}", "labels": [one for one in query.text("labels", "").split(",") if one]}
        if operation == "issues.list":
            made = issues.open_issue(w, repo, Params(fields | query.given("assignee")), query.text("creator", "sam"))
        else:
            w.save(repo, _branches=repo["_branches"] | {name: w.hex(40)})
            made = pulls.open_pull(w, repo, Params(fields | {"head": name, "base": query.text("base", "main")}), "sam")
        issues.set_state(w, made, "closed" if query.text("state") == "closed" else "open")
        return made


class GitHub(Provider):
    name = "github"
    fingerprint = FINGERPRINT
    api = base.api
    time_step = 1.0
    webhook_timeout = 10.0
    failures = (
        "rate_limited_quietly",
        "rate_limited",
        "server_error",
        "auth_failure",
        "forbidden",
        "rejected",
        "refused",
        "lost_response",
        "timeout",
        "commit_then_error",
    )
    stories = {Webhooks: GitHubWebhooks, Activity: GitHubActivity, Listings: GitHubListings}
    errors = {
        "no_key": (401, None, "Requires authentication"),
        "bad_key": (401, None, "Bad credentials"),
        "rate_limited": (429, None, "You have exceeded a secondary rate limit. Please wait before you try again."),
        "forbidden": (403, None, "Resource not accessible by personal access token"),
        "server_error": (500, None, "Server Error"),
        "bad_gateway": (502, None, "Server Error"),
        "malformed": (400, None, "Problems parsing JSON"),
    }
    differences = (
        "There is no git content: a branch is a name and a hash, and a pull request has no files and always merges.",
        "One token acts as one user, who may do everything. Public reads need the token too. Any login is a user.",
        "A sandbox starts with the repository `twinproof/demo`. Apps, Actions, checks, search, milestones and GraphQL"
        " are not modelled.",
        "`Link` has no `last`. A pull request shares its issue's id. `html_url` points at github.com, where"
        " nothing is.",
        "Hooks send JSON only. Listing and redelivering a hook's deliveries are not modelled.",
    )

    def new_settings(self, w: World) -> dict[str, str]:
        secrets = {"api_key": f"ghp_{w.token(36)}", "webhook_secret": w.hex(40)}
        return secrets | {"owner": "twinproof", "repo": "demo", "base_url": "https://api.github.com"}

    def set_up(self, w: World) -> None:
        repos.new_repo(w, w.settings["owner"], Params({"name": w.settings["repo"]}))

    def respond(self, w: World, status: int, body: Any) -> Response:
        page = body if isinstance(body, base.Page) else None
        limits = {
            "x-ratelimit-limit": "5000",
            "x-ratelimit-remaining": "4999",
            "x-ratelimit-reset": str(int(w.wall()) + 3600),
        }
        headers = (
            {"content-type": "application/json; charset=utf-8"}
            | limits
            | ({"link": page.link} if page and page.link else {})
        )
        return Response(status, headers, orjson.dumps(page.items if page else body))

    def explain(self, w: World, refusal: Refusal) -> ApiError:
        if refusal.reason in ("missing", "invalid", "rejected"):
            code = "missing_field" if refusal.reason == "missing" else "invalid"
            return base.invalid(
                w.operation.partition(".")[0].removesuffix("s").title(), code, refusal.param, refusal.message
            )
        if refusal.quiet:
            # The primary limit. Only a secondary one sends Retry-After.
            spent = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(math.ceil(w.wall()) + refusal.seconds)}
            return ApiError(403, None, "API rate limit exceeded for this user.", headers=spent)
        return super().explain(w, refusal)

    def error_body(self, w: World, error: ApiError) -> Any:
        body = {
            "message": error.message,
            "documentation_url": "https://docs.github.com/rest",
            "status": str(error.status),
        }
        return body | ({"errors": error.details["errors"]} if "errors" in error.details else {})

    def wants(self, endpoint: Json, event: Json) -> bool:
        if event["type"] == "ping":
            return endpoint["id"] == event["object_id"]
        return endpoint.get("repo") in (None, event["payload"]["repository"]["id"])


PROVIDER = GitHub()
