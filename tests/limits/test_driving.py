"""Limits on how much of a large app is driven, and on how long `fix` goes on."""

from types import SimpleNamespace

from app.guide import symptoms
from app.progress import Progress
from app.proof.manifest import Manifest
from app.proof.measure import make_plan
from app.proof.sessions import Sessions
from app.repair import rewrites
from app.source.files import Source
from tests.limits.table import limit, lower
from tests.proof.support import case_named, copy_of
from tests.workers.support import write_tree
from workers.jobs import model
from workers.jobs.bench import Bench
from workers.jobs.diagnose import diagnose
from workers.jobs.fix import FixRequest, fix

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
    lower(monkeypatch, "app.proof.explore.planner.MOST_READ_BACKS", 1)
    script = copy_of(case_named("js-stripe-raffle"), tmp_path) / "raffle.js"
    script.write_text(script.read_text() + MORE_ROUTES)

    found, _ = diagnose(script.parent, cache=cache, progress=Progress())

    assert (len(found.flows), len(found.read_backs)) == (1, 1)
    assert "Only 4 of the app's 5 routes" in str(found.notes) and "was not driven: too many flows" in str(found.notes)


def test_routes_whose_answers_to_a_genuine_token_are_compared(cache, monkeypatch):
    lower(monkeypatch, "app.proof.sessions.MOST_ROUTES", 1)
    with Bench(cache=cache, progress=Progress(), seed=1) as bench:
        (lab,) = bench.boot([bench.read(bench.copy(case_named("js-clerk-notes").app))])
        make_plan([lab], Manifest())
        assert len(Sessions(lab, "clerk").guarded) == 2
        assert sum(key.endswith("genuine token") for key in lab.baselines) == 1
        assert any(lab.plan.guarded[1].name in caveat for caveat in lab.caveats)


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
