"""A builder with no disk names a repository, or sends only what changed. GitHub is a mock on loopback."""

import subprocess
from contextlib import contextmanager
from dataclasses import replace

import pytest
import time_machine

from app.runs import retention
from tests.limits.table import limit
from tests.mcp.clients import over_http, python_client
from tests.mcp.support import files_of
from tests.service.conftest import embedded, engine, hosted  # noqa: F401
from tests.service.harness import DIFF, listening, ok, serving

REPOSITORY = {"README.md": "x", "shop/app.py": "send()\n", "shop/old.py": "", "shop/.env": "KEY=1"}


@pytest.fixture
def proved(engine, monkeypatch):  # noqa: F811
    """The trees that the engine was given."""
    from workers.queue.kinds import prove

    trees, stand_in = [], prove.redacted_proof
    monkeypatch.setattr(
        prove, "redacted_proof", lambda **job: (trees.append(files_of(job["tree"])), stand_in(**job))[1]
    )
    return trees


@contextmanager
def github(folder):
    for name, text in REPOSITORY.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git = ["git", "-C", folder, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for step in (
        ["init", "-q"],
        ["add", "."],
        ["commit", "-qm", "a"],
        ["archive", "--prefix=a-1/", "HEAD", "--format=tgz"],
    ):
        archive = subprocess.run([*git, *step], check=True, capture_output=True).stdout
    moved = {f"/ada/shop/archive/{ref}.tar.gz" for ref in ("HEAD", "fix/seats")}

    def answer(request):
        if request.path in moved:
            return 302, {"location": "/codeload"}, b""
        return (200, {}, archive) if request.path == "/codeload" else (404, {}, b"")

    with listening(answer) as mock:
        yield mock


def test_a_repository_is_fetched_and_later_calls_send_only_changes(embedded, proved, tmp_path):  # noqa: F811
    with (
        github(tmp_path / "repository") as (url, seen),
        serving(replace(embedded, github_url=url)) as server,
        python_client(over_http(server)) as agent,
    ):
        first = agent("prove_fix", repo="https://github.com/ada/shop.git", ref="fix/seats", path="shop", diff=DIFF)
        second = agent("prove_fix", tree=first["tree"], files={"old.py": None, "lib\\new.py": "é"}, diff=DIFF)
        agent("prove_fix", tree=second["tree"], files={"app.py": "other()\n"}, diff=DIFF)
        assert proved == [
            {"app.py": "send()\n", "old.py": ""},
            {"app.py": "send()\n", "lib/new.py": "é"},
            {"app.py": "other()\n", "lib/new.py": "é"},
        ]
        assert "404 for ada/private" in agent.refusal("prove_fix", repo="ada/private", diff=DIFF)
        assert "no files" in agent.refusal("prove_fix", repo="ada/shop", path="absent", diff=DIFF)
        asked = len(seen)
        for wrong in ({"repo": "ada"}, {"repo": "../shop"}, {"repo": "ada/shop", "ref": "../../x"}):
            assert "is not a GitHub repository" in agent.refusal("prove_fix", diff=DIFF, **wrong)
        assert len(seen) == asked and not any("authorization" in request.headers for request in seen)


def test_a_hosted_server_fetches_under_the_outbound_rules_and_at_a_limited_rate(embedded, tmp_path):  # noqa: F811
    most = limit("app.tools.agent.uploads.MAX_FETCHES_PER_MINUTE")
    with (
        github(tmp_path / "repository") as (url, seen),
        serving(replace(embedded, github_url=url), hosted=True) as server,
        time_machine.travel(1_800_000_000),
    ):
        api = server.account("ada@example.com")
        answers = [api.post("/api/mcp/tools/find_bugs", json={"repo": "ada/shop"}) for _ in range(most + 1)]
    assert "non-public IP" in answers[most - 1].text and answers[most].status_code == 429 and not seen


def test_a_tree_is_its_senders_and_goes_in_time_or_with_the_account(hosted, proved):  # noqa: F811
    def send(api, **project):
        return api.post("/api/mcp/tools/prove_fix", json={"diff": DIFF, **project})

    def stored():
        return list((hosted.backend.settings.home / "blobs").rglob("*.tree"))

    ada, bob = hosted.account("ada@example.com"), hosted.account("bob@example.com")
    started = ok(send(ada, files={"app.py": "send()\n"}))
    assert started["tree_kept_seconds"] == limit("app.runs.kept_trees.KEPT_SECONDS")
    assert send(bob, tree=started["tree"]).status_code == 404 and len(stored()) == 1
    ok(ada.delete("/api/account"))
    assert not stored()
    started = ok(send(bob, files={"app.py": "send()\n"}))
    with time_machine.travel(ok(bob.get("/api/jobs"))[0]["created_at"] + started["tree_kept_seconds"] + 60):
        assert "kept for 15 minutes" in send(bob, tree=started["tree"]).text
        retention.tidy(hosted.backend)
    assert not stored()
