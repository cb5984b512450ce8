"""A server measures the old tree once for a whole find, fix, prove loop, and never when that could change a verdict."""

import time

import pytest

from app.progress import Progress
from tests.proof.support import case_named, comment_only, copy_of
from workers.jobs import warm
from workers.jobs.find import FindRequest, find
from workers.jobs.prove import ProofRequest, prove
from workers.runtime.project import PreparedProject

CASE = case_named("js-stripe-arcade")
FIX = CASE.fix.read_bytes()


@pytest.fixture
def boots(monkeypatch):
    """Every app that is booted while trees are kept warm."""
    booted, boot = [], PreparedProject.boot
    monkeypatch.setattr(PreparedProject, "boot", lambda *args, **more: booted.append(boot(*args, **more)) or booted[-1])
    with warm.WARM_TREES.open():
        yield booted
    assert all(app.closed for app in booted)


def proved(cache, diff=FIX, tree=CASE.app, bug=CASE.bug, **more):
    return prove(ProofRequest(tree, diff, bug, **more), cache=cache, progress=Progress()).report


def test_after_a_search_the_old_tree_is_not_played_again(cache, boots):
    search = find(FindRequest(CASE.app), cache=cache, progress=Progress())
    reports = [proved(cache, diff) for diff in (FIX, CASE.diffs("wrong")[0].read_bytes())]

    assert [report.verdict for report in reports] == ["proven", "not_fixed"]
    assert {report.seed for report in reports} == {search.result.seed}
    assert all("old tree" in report.stack for report in reports)
    assert len([app for app in boots if not app.closed]) == 1


@pytest.mark.slow
def test_a_fault_in_another_place_that_refuted_the_last_diff_does_not_refute_the_fix(cache, boots):
    case = case_named("js-stripe-foxtrot")
    wrong, fix = (proved(cache, each.read_bytes(), case.app, case.bug) for each in (*case.diffs("wrong"), case.fix))
    assert (wrong.verdict, fix.verdict) == ("not_fixed", "proven"), fix.reason


@pytest.mark.slow
def test_other_content_another_tenant_a_seed_or_a_hosted_job_is_measured_anew(cache, boots, tmp_path):
    edited = copy_of(CASE, tmp_path)
    (edited / "notes.txt").write_text("one more file")
    assert "old tree" not in proved(cache).stack

    for differs in ({"seed": 3}, {"hosted": True}, {"tenant": "local", "tree": edited}, {"tenant": "another"}):
        report = proved(cache, **differs)
        assert (report.verdict, report.stack.get("old tree")) == ("proven", None), differs
    assert len([app for app in boots if not app.closed]) == warm.MOST_KEPT


def test_the_history_that_refuted_a_diff_is_played_first_the_next_time(cache, boots):
    nothing = comment_only("arcade.cjs", (CASE.app / "arcade.cjs").read_text())
    first, second = proved(cache, nothing), proved(cache, nothing)

    assert (first.verdict, second.verdict, second.history) == ("not_fixed", "not_fixed", first.history)
    assert second.histories < first.histories


def test_a_kept_tree_is_closed_when_its_time_is_up(cache, boots, monkeypatch):
    proved(cache)
    (kept,) = [app for app in boots if not app.closed]
    key = next(iter(warm.WARM_TREES._kept))
    side = warm.WARM_TREES.take(key)
    monkeypatch.setattr(warm, "KEPT_SECONDS", time.monotonic() - side.made_at + 0.05)
    warm.WARM_TREES.put(key, side)
    for _ in range(500):
        if side.tree.exists():
            time.sleep(0.02)

    assert kept.closed
    assert not side.tree.exists()
