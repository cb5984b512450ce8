"""Limits on how much of a large app is driven, and on how long `fix` goes on."""

from types import SimpleNamespace

import pytest

from app.guide import symptoms
from app.progress import Progress
from app.proof.explore.pages import Pages
from app.proof.history.player import Player
from app.proof.history.steps import USUAL_TOKEN, Present, opening
from app.proof.judge.evidence import Evidence
from app.proof.manifest import Manifest
from app.proof.necessity import unexplained
from app.proof.obstacles import not_driven
from app.proof.plan import Call
from app.proof.planning import learn
from app.proof.ports import CannotRun, Route
from app.repair import rewrites
from app.source.definitions import Definitions
from app.source.files import Source
from app.twin.wire import Request
from tests.limits.table import limit, lower
from tests.proof.support import case_named, copy_of
from tests.proof.test_coverage import edits
from tests.workers.support import write_tree
from workers.jobs import model
from workers.jobs.diagnose import diagnose
from workers.jobs.fix import FixRequest, fix
from workers.jobs.workspace import Workspace

MORE_ROUTES = """
app.post('/tips', express.json(), async (req, res) => {
  res.json({ clientSecret: (await stripe.paymentIntents.create({ amount: 100, currency: 'usd' })).client_secret });
});
app.get('/entries', (req, res) => res.json([...confirmed]));
app.get('/confirmations', (req, res) => res.json([...confirmed]));
app.get('/winners', (req, res) => res.json([...confirmed]));
"""


def test_routes_journeys_and_pages(tmp_path, cache, monkeypatch):
    lower(monkeypatch, "app.proof.explore.explore.MOST_ROUTES", 4)
    lower(monkeypatch, "app.proof.explore.planner.MOST_JOURNEYS", 1)
    lower(monkeypatch, "app.proof.explore.pages.MOST_READ_BACKS", 1)
    script = copy_of(case_named("js-stripe-raffle"), tmp_path) / "raffle.js"
    script.write_text(script.read_text() + MORE_ROUTES)

    found, _ = diagnose(script.parent, cache=cache, progress=Progress())

    assert (len(found.flows), len(found.read_backs)) == (1, 1)
    assert "Only 4 of the app's 5 routes" in str(found.notes) and "was not driven: too many flows" in str(found.notes)


def test_routes_that_are_tried_with_each_token(cache, monkeypatch):
    lower(monkeypatch, "app.proof.plan.MOST_GUARDED_ROUTES", 1)
    with Workspace(cache=cache, progress=Progress(), seed=1) as workspace:
        (tree,) = workspace.boot([workspace.read(workspace.copy(case_named("js-clerk-notes").app))])
        plan = learn([tree], Manifest())
        history = opening(plan.journeys[-1]).then(Present(USUAL_TOKEN))

        assert len(Player(tree, history).run(history.steps).play.done[-1].exchanges) == 1 < len(plan.guarded)
        assert any(plan.guarded[1].name in line for line in not_driven([tree]))


@pytest.mark.parametrize("effective", [set(), {"stripe"}], ids=["no event had an effect", "the payment had one"])
def test_rendered_pages_that_a_payment_is_read_from(effective):
    most = limit("app.proof.explore.pages.MOST_COSTLY")
    reads = [Call(n, Route("GET", f"/p{n}", file="page.tsx")) for n in range(most + 2)]
    unpaid = {(call.name, ""): "free" for call in reads}
    look = SimpleNamespace(pages=unpaid | {(reads[-1].name, ""): "pro"})
    walk = SimpleNamespace(journey=SimpleNamespace(reads=list(reads)), look=lambda: look, forget_pages=lambda: None)
    tree = SimpleNamespace(plan=SimpleNamespace(effective=effective))

    Pages(SimpleNamespace(tree=tree, is_large=False, focus=SimpleNamespace(near=[]))).keep_the_telling(walk, unpaid)

    assert len(walk.journey.reads) == (1 if effective else most) and reads[-1] in walk.journey.reads


def test_code_that_is_read_for_a_route(tmp_path):
    most = limit("app.source.definitions.MOST_REACHED")
    definitions = Definitions(Source(write_tree(tmp_path, {"app.py": "def far():\n    return 'the end'\n"})))

    assert "the end" in definitions.reach("far()".ljust(most - 1), "app.py")
    assert "the end" not in definitions.reach("far()".ljust(most), "app.py")


def test_lone_edits_that_a_diff_is_played_without(tmp_path):
    most, played = limit("app.proof.necessity.MOST_TWEAKS"), []
    old = {f"a{n}.py": f"def fee():\n    return {n}1\n" for n in range(most + 1)}
    changed = edits(
        tmp_path, old, {name: text.replace("1\n", "7\n") for name, text in old.items()} | {"b.py": "done()"}
    )

    def variant(file, text):
        played.append(file)
        raise CannotRun(cause="It does not start.", next_step="")

    new = SimpleNamespace(tree=SimpleNamespace(loaded=set(old)))
    assert list(unexplained(changed, None, new, Evidence(), variant)) == [] and len(set(played)) == most


def test_rewrites(cache, monkeypatch):
    lower(monkeypatch, "workers.jobs.fix.MOST_REWRITES", 0)
    offered, candidates = [], rewrites.candidates
    monkeypatch.setattr(rewrites, "candidates", lambda *given: offered.extend(candidates(*given)) or offered)
    case = case_named("js-clerk-notes")

    repair = fix(FixRequest(case.app, case.bug, seed=7), cache=cache, progress=Progress())

    assert offered and (repair.attempts, repair.diff) == ([], "")


def test_a_symptom():
    start = "customers get two receipts".ljust(limit("app.guide.symptoms.LONGEST_TEXT"))
    assert symptoms.rank(start + "an expired token is accepted") == symptoms.rank(start) != []


def test_source_for_a_model(tmp_path):
    half = "x = 1\n" * (limit("workers.jobs.model.MOST_CHARACTERS") // 12)
    source = Source(write_tree(tmp_path, {"a.py": half, "b.py": half, "faulty.py": half}))
    fault = SimpleNamespace(pattern="webhook_out_of_order", title="", file="faulty.py", line=1, summary="", evidence="")

    prompt = model._prompt(source, fault, [])

    assert [name for name in ("faulty", "a", "b") if f"File {name}.py" in prompt] == ["faulty", "a"]


def test_requests_that_are_left_unanswered(tmp_path, cache, monkeypatch):
    lower(monkeypatch, "app.proof.tree.MOST_UNANSWERED", 1)
    script = copy_of(case_named("js-stripe-raffle"), tmp_path) / "raffle.js"
    script.write_text(script.read_text() + "app.post('/mute', () => {});")
    with Workspace(cache=cache, progress=Progress(), seed=1) as workspace:
        (tree,) = workspace.boot([workspace.read(workspace.copy(script.parent))])
        assert not tree.send(Request("POST", "/mute")).status
        with pytest.raises(CannotRun, match="does not answer POST /mute"):
            tree.send(Request("POST", "/mute"))
