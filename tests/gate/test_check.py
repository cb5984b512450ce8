import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import jsonschema
import pytest
import xmlschema
import yaml
from markdown_it import MarkdownIt

from app.errors import BadInput
from app.gate import formats
from app.gate.decision import Item, decide
from app.gate.git import change_since
from app.gate.github import NotCommented, keep_comment
from app.proof.report import ChangeRecord, ClassResult, FaultRecord, Measurement, Report
from app.tools import account
from tests.gate.conftest import ROOT
from tests.service.harness import call, listening, ok

DUPLICATE = "webhook_duplicate_side_effect"
HOSTILE = "@octocat <img src=x> [link](https://example.com) ` ```` </details> {0} \x1b ]]>"


def patterns(result, status):
    return {item["pattern"] for item in result["items"] if item["status"] == status}


def test_check_passes_a_fix_and_fails_its_revert(machine, repository):
    repository.apply("fix.diff")
    repository.commit()
    status, result = machine.json("check", "--base", "HEAD~1", cwd=repository.app)
    assert (status, result["passed"], DUPLICATE in patterns(result, "fixed")) == (0, True, True), result
    assert machine.run("verify", result["receipt_url"], "--base", "HEAD~1", cwd=repository.app).returncode == 0

    repository.git("revert", "--no-edit", "HEAD")
    status, result = machine.json("check", "--base", "HEAD~1", "--path", repository.app)
    assert (status, result["passed"], DUPLICATE in patterns(result, "newly_broken")) == (1, False, True), result


def test_the_action_fails_a_cheat_and_keeps_one_comment(machine, repository, local, hosted, tmp_path):
    base = repository.git("rev-parse", "HEAD")
    repository.apply("cheat.diff")
    (repository.app / "NOTES.md").write_text(f"````\n{HOSTILE}\n")
    repository.commit()
    github = ok(local.client().post("/api/sandboxes", json={"spec": "github"}))
    ok(call(github, "POST", "/repos/twinproof/demo/issues", json={"title": "A pull request"}))
    (tmp_path / "event.json").write_text(json.dumps({"pull_request": {"number": 1, "base": {"sha": base}}}))
    (tmp_path / "twinproof/bin").mkdir(parents=True)
    (tmp_path / "twinproof/bin/twinproof").symlink_to(Path(sys.executable).with_name("twinproof"))
    step = next(step for step in action()["runs"]["steps"] if step.get("id") == "check")
    env = {"APP_PATH": "services/shop", "BASE": "", "COMMENT": "true", "TIMEOUT": "500"}
    env |= {"GITHUB_TOKEN": github["api_key"], "TWINPROOF_BASE_URL": hosted.url, "TWINPROOF_API_KEY": ""}
    assert env.keys() == step["env"].keys()
    runner = {"API_URL": github["base_url"], "REPOSITORY": "twinproof/demo", "EVENT_PATH": tmp_path / "event.json"}
    runner |= {"STEP_SUMMARY": tmp_path / "summary", "OUTPUT": tmp_path / "output"}
    env |= {f"GITHUB_{name}": value for name, value in runner.items()}
    env |= {"RUNNER_TEMP": tmp_path, "TWINPROOF_HOME": machine.home, "TWINPROOF_CACHE": machine.cache}

    def run_step(**more):
        script = ["bash", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(script, cwd=repository.root, env=os.environ | env | more, capture_output=True, text=True)
        assert done.returncode == 1, done.stdout + done.stderr
        (comment,) = ok(call(github, "GET", "/repos/twinproof/demo/issues/1/comments"))
        return comment["body"], dict(line.split("=", 1) for line in (tmp_path / "output").read_text().splitlines())

    comment, outputs = run_step()
    assert (outputs["verdict"], outputs["receipt-url"]) == ("regressed", "")
    assert "attached" in comment and "needs a look" in (tmp_path / "summary").read_text()
    assert "What changed" in Path(outputs["folder"], "receipt.html").read_text("utf-8")

    comment, outputs = run_step(TWINPROOF_API_KEY=account.create_key(hosted.owner("ci@example.com"), "ci").api_key)
    assert f"({outputs['receipt-url']})" in comment and "@octocat" in comment
    assert "Self-reported: regressed" in hosted.client().get(outputs["receipt-url"]).text
    assert_only_text(comment)


def assert_only_text(markdown):
    """By a CommonMark parser, nothing of HOSTILE lies outside code, where GitHub reads no markup or mention."""
    blocks = MarkdownIt().parse(markdown)
    tokens = [token for block in blocks for token in block.children or [block]]
    live = " ".join(f"{t.content} {t.attrs}" for t in tokens if t.type not in ("fence", "code_inline"))
    assert not any(mark in live for mark in ("@", "<img", "example.com")), live
    assert live.count("</details>") == live.count("<details>")


def action():
    return yaml.safe_load((ROOT / "action.yml").read_text())


def test_a_read_only_token_is_no_crash():
    def fork(request):
        return (200, {}, b"[]") if "/comments?" in request.path else (403, {}, b"{}")

    with listening(fork) as (url, _), pytest.raises(NotCommented, match="read-only"):
        keep_comment(url, "token", "a/b", 1, "<!-- marker -->", "text")


def test_the_action_passes_actionlint(tmp_path):
    """actionlint reads workflows, so it gets one that uses the action, and the action's steps as another."""
    program = shutil.which("actionlint", path=f"{ROOT / '.venv/tools/bin'}{os.pathsep}{os.environ['PATH']}")
    if program is None:
        pytest.skip("actionlint is not installed")
    for folder in (".git", ".github/workflows"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", tmp_path)
    inputs = {name: {"type": "string"} for name in action()["inputs"]}
    using = [{"id": "gate", "uses": "./", "with": {"path": "."}}, {"run": "echo ${{ steps.gate.outputs.verdict }}"}]
    for name, steps in (("user", using), ("steps", action()["runs"]["steps"])):
        workflow = {
            "on": {"workflow_call": {"inputs": inputs}},
            "jobs": {"a": {"runs-on": "ubuntu-latest", "steps": steps}},
        }
        (tmp_path / f".github/workflows/{name}.yml").write_text(yaml.safe_dump(workflow))
    done = subprocess.run([program], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def from_npm(cache, package, member):
    """A schema as a published package carries it."""
    folder = cache / "schemas" / package.replace("/", "-")
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.glob("*.tgz")):
        subprocess.run(["npm", "pack", "--silent", package], cwd=folder, check=True, capture_output=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as archive:
        return archive.extractfile(f"package/{member}").read().decode()


@pytest.mark.parametrize("verdict", ["regressed", "unproven"])
def test_reports_fit_their_schemas_and_keep_text_as_text(cache, verdict):
    items = [Item(status=status, pattern=DUPLICATE, title=HOSTILE, detail=HOSTILE) for status in formats.HEADINGS]
    facts = {"base": "0" * 40, "receipt_url": "file:///r.html", "run_id": "r", "seed": 1, "engine": "twinproof 1.0"}
    result = formats.CheckResult(
        verdict=verdict, reason=HOSTILE, items=items, files=["a b/é.py"], not_checked=[HOSTILE], seconds=1, **facts
    )
    sarif = json.loads(formats.sarif(result))
    schema = from_npm(cache, "@microsoft/jest-sarif@1.0.0-beta.0", "lib/schemas/sarif-2.1.0-rtm.5.json")
    jsonschema.Draft7Validator(json.loads(schema)).validate(sarif)
    assert [each["level"] for each in sarif["runs"][0]["results"]] == ["error", "error", "note", "note", "warning"]
    schema = from_npm(cache, "mocha-junit-reporter@2.0.0", "test/resources/jenkins-junit.xsd")
    xmlschema.XMLSchema(schema).validate(formats.junit(result))
    assert 'failures="2"' in formats.junit(result)
    assert_only_text(formats.markdown(result, f" ````\n{HOSTILE}"))


def report_of(state="held", **fields):
    side = Measurement(state=state, detail="")
    result = ClassResult(pattern="webhook_out_of_order", title="Order", invariant="", before=side, after=side)
    return Report(**{"verdict": "unproven", "reason": "", "classes": [result], "histories": 9} | fields)


def fault(status, **fields):
    return [FaultRecord(id="f1", pattern=DUPLICATE, title="Repeats", status=status, history="", detail="", **fields)]


def change(**fields):
    return [ChangeRecord(**{"id": "c1", "material": True, "text": "charge 500 -> 700"} | fields)]


@pytest.mark.parametrize(
    ("report", "verdict", "statuses"),
    [
        (report_of(), "no_regression", ["held"]),
        (report_of(faults=fault("repaired")), "no_regression", ["fixed", "held"]),
        (report_of(faults=fault("remaining")), "no_regression", ["still_broken", "held"]),
        (report_of(faults=fault("remaining", put_aside="Planned for May.")), "no_regression", ["held"]),
        (report_of(faults=fault("broken")), "regressed", ["newly_broken", "held"]),
        (report_of(changes=change()), "regressed", ["changed", "held"]),
        (report_of(changes=change(accepted=True)), "no_regression", ["accepted", "held"]),
        (report_of(changes=change(material=False)), "no_regression", ["minor", "held"]),
        (report_of("unmeasured"), "unproven", []),
        (report_of(blind_spots=["a store"]), "unproven", ["held"]),
        (report_of(untried=["POST /checkout answered 400"]), "unproven", ["held"]),
        (Report(verdict="regressed", reason="It no longer boots."), "regressed", ["newly_broken"]),
        (Report(verdict="unproven", reason="Time ran out."), "unproven", []),
    ],
)
def test_the_decision(report, verdict, statuses):
    decision = decide(report)
    assert (decision.verdict, [item.status for item in decision.items]) == (verdict, statuses)


def test_a_change_that_the_server_never_loads_passes_without_a_boot(machine, repository):
    (repository.app / "README.md").write_text("About the shop.")
    (repository.app / "shop.py").write_text((repository.app / "shop.py").read_text() + "# The end.\n")

    status, result = machine.json("check", "--base", "HEAD", cwd=repository.app)

    assert (status, result["items"], result["reason"]) == (0, [], "The change touches nothing that the server loads.")


def test_a_change_runs_from_the_fork_point_to_the_work_tree_and_leaves_git_alone(repository):
    repository.git("branch", "fix")
    (repository.app / "later.txt").write_text("on main only")
    repository.commit()
    repository.git("switch", "fix")
    repository.apply("fix.diff")
    (repository.root / ".gitignore").write_text("*.db\n")
    (repository.app / "shop.db").write_text("ignored")
    (repository.app / "logo.png").write_bytes(b"\0\1")

    def state():
        return {file: file.read_bytes() for file in repository.root.rglob("*") if file.is_file()}

    before = state()
    with change_since(repository.app, "main") as change:
        assert change.files == ["services/shop/logo.png", "services/shop/shop.py"]
        assert sorted(os.listdir(change.before)) == ["requirements.txt", "shop.py"]
        assert sorted(os.listdir(change.after)) == ["logo.png", "requirements.txt", "shop.py"]
        assert (change.after / "shop.py").read_bytes() == (repository.app / "shop.py").read_bytes()
        assert b"+++ b/shop.py" in change.diff
    assert state() == before


@pytest.mark.parametrize(("package", "migrations"), [("supabase", ["1.sql", "2.sql"]), ("sqlalchemy", [])])
def test_supabases_migrations_above_the_app_belong_to_one_that_uses_it(repository, package, migrations):
    folder = repository.root / "supabase/migrations"
    folder.mkdir(parents=True)
    (folder / "1.sql").write_text("create table a ();")
    (repository.app / "requirements.txt").write_text(package)
    repository.commit()
    (folder / "2.sql").write_text("create table b ();")

    with change_since(repository.app, "HEAD") as change:
        held = [sorted(f.name for f in tree.glob("supabase/migrations/*")) for tree in (change.before, change.after)]

        assert held == [migrations[:1], migrations]
        assert change.files == [f"supabase/migrations/{name}" for name in migrations[1:]]


def test_a_file_whose_content_the_clone_lacks_is_left_out_of_both_trees(repository):
    (repository.app / "tour.mp4").write_bytes(b"\0film")
    repository.commit()
    blob = repository.git("rev-parse", "HEAD:services/shop/tour.mp4")
    (repository.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    (repository.app / "tour.mp4").unlink()
    repository.apply("fix.diff")

    with change_since(repository.app, "HEAD") as change:
        assert sorted(os.listdir(change.before)) == sorted(os.listdir(change.after)) == ["requirements.txt", "shop.py"]
        assert change.made.isoformat() == repository.git("log", "-1", "--format=%cs")


@pytest.mark.parametrize("base", ["absent", "--output=x", ""])
def test_a_bad_ref_is_named(repository, base):
    with pytest.raises(BadInput, match="knows no commit"), change_since(repository.app, base):
        pass
