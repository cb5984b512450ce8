"""Issues, pull requests and comments as GitHub shows them. A pull request is stored as an issue with `_pull`."""

from app.providers.github import base, repos
from app.providers.github.base import LABELS, REPOS
from app.twin.objects import Json, public
from app.twin.world import World


def authored(w: World, repo: Json, value: Json) -> Json:
    association = "OWNER" if value["_author"].lower() == repo["_owner"] else "NONE"
    return public(value) | {"user": base.user(w, value["_author"]), "author_association": association}


def labels(w: World, issue: Json) -> list[Json]:
    repo = w.need(REPOS, issue["_repo"])
    return [repos.show_label(w, repo, label) for label_id in issue["_labels"] if (label := w.get(LABELS, label_id))]


def _common(w: World, repo: Json, issue: Json) -> Json:
    assignees = [base.user(w, login) for login in issue["_assignees"]]
    people = {"assignees": assignees, "assignee": assignees[0] if assignees else None}
    return authored(w, repo, issue) | people | {"labels": labels(w, issue)}


def issue(w: World, stored: Json) -> Json:
    repo = w.need(REPOS, stored["_repo"])
    root, number = base.repo_url(w, repo), stored["number"]
    url, page = (
        f"{root}/issues/{number}",
        f"https://github.com/{repo['full_name']}/{'pull' if '_pull' in stored else 'issues'}/{number}",
    )
    links = {"url": url, "repository_url": root, "html_url": page, "labels_url": f"{url}/labels{{/name}}"}
    shown = _common(w, repo, stored) | links | {"comments_url": f"{url}/comments", "events_url": f"{url}/events"}
    if "_pull" in stored:
        files = {"diff_url": f"{page}.diff", "patch_url": f"{page}.patch", "merged_at": stored["_pull"]["merged_at"]}
        shown["pull_request"] = {"url": f"{root}/pulls/{number}", "html_url": page} | files
    return shown


def pull(w: World, stored: Json) -> Json:
    repo, details = w.need(REPOS, stored["_repo"]), stored["_pull"]
    root, number = base.repo_url(w, repo), stored["number"]
    url, page = f"{root}/pulls/{number}", f"https://github.com/{repo['full_name']}/pull/{number}"
    links = {
        "html": page,
        "issue": f"{root}/issues/{number}",
        "comments": f"{root}/issues/{number}/comments",
        "commits": f"{url}/commits",
        "review_comments": f"{url}/comments",
        "review_comment": f"{root}/pulls/comments{{/number}}",
        "statuses": f"{root}/statuses/{details['head']['sha']}",
    }
    place = {"repo": base.show_repo(w, repo), "user": base.user(w, repo["_login"])}
    ends = {
        end: details[end] | place | {"label": f"{repo['_login']}:{details[end]['ref']}"} for end in ("head", "base")
    }
    merged, is_open = details["merged_at"] is not None, stored["state"] == "open"
    state = {"merged": merged, "mergeable": is_open or None, "mergeable_state": "clean" if is_open else "unknown"}
    state |= {
        "merged_by": base.user(w, w.settings["owner"]) if merged else None,
        "auto_merge": None,
        "maintainer_can_modify": False,
    }
    counts = dict.fromkeys(("review_comments", "additions", "deletions", "changed_files"), 0) | {"commits": 1}
    urls = {f"{name}_url": link for name, link in links.items()} | {
        "url": url,
        "diff_url": f"{page}.diff",
        "patch_url": f"{page}.patch",
    }
    hrefs = {"_links": {name: {"href": link} for name, link in (links | {"self": url}).items()}}
    shown = _common(w, repo, stored) | details | ends | state | counts | urls | hrefs | {"requested_reviewers": []}
    del shown["state_reason"]
    return shown


def comment(w: World, stored: Json) -> Json:
    parent = w.need(base.ISSUES, stored["_issue"])
    repo = w.need(REPOS, parent["_repo"])
    root, page = base.repo_url(w, repo), f"https://github.com/{repo['full_name']}/issues/{parent['number']}"
    links = {"url": f"{root}/issues/comments/{stored['id']}", "issue_url": f"{root}/issues/{parent['number']}"}
    return authored(w, repo, stored) | links | {"html_url": f"{page}#issuecomment-{stored['id']}"}


def review(w: World, stored: Json) -> Json:
    parent = w.need(base.ISSUES, stored["_issue"])
    repo = w.need(REPOS, parent["_repo"])
    url = f"{base.repo_url(w, repo)}/pulls/{parent['number']}"
    page = f"https://github.com/{repo['full_name']}/pull/{parent['number']}#pullrequestreview-{stored['id']}"
    hrefs = {"html": {"href": page}, "pull_request": {"href": url}}
    return authored(w, repo, stored) | {"html_url": page, "pull_request_url": url, "_links": hrefs}
