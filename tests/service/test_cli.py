import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from app.cli.main import main
from app.proof.report import EXIT_CODES
from app.tools.examples import BUG, FOLDER
from deploy.local_stack import CHECKOUT, TWINPROOF
from tests.service.harness import DIFF, ok, until
from tests.service.reports import CONFIG_VALUE, report


@pytest.fixture
def twinproof(tmp_path, monkeypatch):
    for name in [
        name for name in os.environ if name.startswith(("TWINPROOF_", "FETCHSANDBOX_")) and name != "TWINPROOF_CACHE"
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TWINPROOF_HOME", str(tmp_path / "home"))
    return lambda *arguments, **options: CliRunner().invoke(
        main, list(map(str, arguments)), catch_exceptions=False, **options
    )


def test_help_imports_nothing_slow():
    script = "import sys; from app.cli.main import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    output = subprocess.run(
        [sys.executable, "-c", script], cwd=CHECKOUT, capture_output=True, text=True, check=True
    ).stdout
    assert "prove" in output
    assert not {"pydantic", "sqlalchemy", "rich", "fastapi", "httpx"} & set(output.split())


@pytest.mark.parametrize(("verdict", "status"), EXIT_CODES.items())
def test_prove_prints_the_contract_and_exits_by_verdict(twinproof, monkeypatch, verdict, status, tmp_path):
    from workers.jobs.prove import Proof

    requests = []
    proof = Proof(report(verdict), frozenset([CONFIG_VALUE]))
    monkeypatch.setattr("workers.jobs.prove.prove", lambda request, **_: requests.append(request) or proof)
    result = twinproof("prove", "--path", tmp_path, "--diff", "-", "--bug", "twice", "--seed", 7, "--json", input=DIFF)
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["verdict"], answer["green_allowed"]) == (status, verdict, verdict == "proven")
    assert (answer["pattern"], answer["before"]) == ("webhook_duplicate_side_effect", "violated")
    assert (requests[0].diff, requests[0].seed) == (DIFF.encode(), 7)
    page = Path(answer["receipt_url"].removeprefix("file://")).read_text()
    assert "send_once" in page and CONFIG_VALUE not in page


def test_a_timeout_is_unproven(twinproof):
    result = twinproof("prove", "--path", FOLDER / "app", "--diff", FOLDER / "fix.diff", "--timeout", 1e-6)
    assert result.exit_code == 3 and "UNPROVEN" in result.stdout and "time limit" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["prove", "--diff", "missing.diff"], "missing.diff can't be read"),
        (["prove", "--path", "nowhere", "--diff", FOLDER / "fix.diff"], "nowhere does not exist"),
        (["prove"], "--diff"),
        (["run", "strip", "accept_payment"], "no twin of 'strip'"),
        (["run", "stripe", "accept"], "not found"),
    ],
)
def test_bad_input_exits_2_with_one_json_document(twinproof, arguments, cause):
    result = twinproof(*arguments, "--json")
    assert result.exit_code == 2 and cause in json.loads(result.stdout)["reason"]


def test_run(twinproof):
    passed = twinproof("run", "stripe", "accept_payment")
    assert passed.exit_code == 0 and "6 of 6" in passed.stdout
    declined = twinproof("run", "stripe", "accept_payment", "--scenario", "payment_declined", "--json")
    assert declined.exit_code == 1 and "card_declined" in json.loads(declined.stdout)["reason"]
    everything = json.loads(twinproof("run", "--all", "--json").stdout)
    assert everything["passed"] == everything["total"] >= 4


def test_login_stores_a_key_for_that_server_only(twinproof, hosted, monkeypatch, tmp_path):
    from sqlalchemy import select

    from app.storage.schema import device_codes
    from app.tools import account
    from app.tools.remote import Remote

    def approve(seconds):
        with hosted.backend.db.read() as connection:
            code = connection.scalar(select(device_codes.c.user_code))
        account.decide_device(hosted.owner("ada@example.com"), code, approve=True)

    monkeypatch.setenv("TWINPROOF_HOME", str(tmp_path / "laptop"))
    monkeypatch.setattr("app.cli.commands.login.sleep", approve)
    assert "as ada@example.com" in twinproof("login", "--server", hosted.url).stdout
    assert (tmp_path / "laptop/credentials.json").stat().st_mode & 0o777 == 0o600
    assert Remote.configured("http://127.0.0.1:1").key == ""
    key = json.loads(twinproof("keys", "create", "--server", hosted.url, "--json").stdout)
    assert ok(hosted.client(key["api_key"]).get("/api/account"))["email"] == "ada@example.com"
    twinproof("keys", "revoke", key["id"], "--server", hosted.url)
    assert hosted.client(key["api_key"]).get("/api/account").status_code == 401


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_in_mid_proof_leaves_no_process_and_no_folder(twinproof, tmp_path, stop):
    (tmp_path / "tmp").mkdir()
    command = [*TWINPROOF, "prove", "--path", FOLDER / "app", "--diff", FOLDER / "fix.diff", "--bug", BUG]
    environment = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    with subprocess.Popen(command, cwd=CHECKOUT, env=environment, stderr=subprocess.PIPE, text=True) as process:
        assert any(line.split()[:1] == ["boot"] for line in process.stderr)
        started = descendants(process.pid)
        process.send_signal(stop)
        assert process.wait(60) == (-stop if stop == signal.SIGKILL else 128 + stop)
    if stop == signal.SIGKILL:
        until(lambda: not [pid for pid in started if Path(f"/proc/{pid}/exe").exists()])
    assert not list((tmp_path / "tmp").iterdir())
    assert not [pid for pid in started if Path(f"/proc/{pid}/exe").exists()]


def descendants(pid):
    children = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += listing.read_text().split()
    return [each for child in children for each in (child, *descendants(child))]
