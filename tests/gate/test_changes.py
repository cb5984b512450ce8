"""A change that is meant: accepting it, and watching it being made."""

import os
import signal
import subprocess
import sys

from tests.gate.conftest import ROOT


def set_price(repository, cents):
    source = repository.app / "shop.py"
    old = next(line for line in source.read_text().splitlines() if line.startswith("PRINT_CENTS"))
    source.write_text(source.read_text().replace(old, f"PRINT_CENTS = {cents}"))


def having(result, status):
    return [item for item in result["items"] if item["status"] == status]


def test_an_accepted_price_passes_and_another_fails_again(machine, repository):
    base = repository.git("rev-parse", "HEAD")
    set_price(repository, 2600)
    status, result = machine.json("check", "--base", base, cwd=repository.app)
    (change,) = having(result, "changed")
    assert (status, "2400 -> 2600" in change["title"], having(result, "newly_broken")) == (1, True, []), result

    repository.git("commit", "--all", f"--message=Raise the price\n\nTwinproof-Accept: {change['id']}")
    status, result = machine.json("check", "--base", base, cwd=repository.app)
    assert (status, [item["id"] for item in having(result, "accepted")]) == (0, [change["id"]]), result

    set_price(repository, 2700)
    status, result = machine.json("check", "--base", base, "--accept", change["id"], cwd=repository.app)
    assert (status, "2400 -> 2700" in having(result, "changed")[0]["title"]) == (1, True), result


def test_a_change_to_the_docs_passes_without_a_boot(machine, repository):
    (repository.app / "NOTES.md").write_text("Prints ship on Fridays.\n")
    status, result = machine.json("check", "--base", "HEAD", cwd=repository.app)
    assert (status, result["items"], "nothing that the server loads" in result["reason"]) == (0, [], True)


def test_watch_proves_each_save(machine, repository):
    env = os.environ | {"TWINPROOF_HOME": str(machine.home), "TWINPROOF_CACHE": str(machine.cache)}
    command = [sys.executable, "-P", "-m", "app.cli", "watch", "--bug", "customers get two receipts"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    # A shell's background job inherits an ignored SIGINT.
    output["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=repository.app, env=env | {"PYTHONPATH": str(ROOT)}, **output) as watch:

        def read_until(words):
            lines = []
            while words not in (line := watch.stdout.readline()):
                assert line, lines
                lines.append(line)
            return "".join(lines)

        try:
            read_until("Nothing has changed")
            set_price(repository, 2600)
            assert "NOT FIXED" in read_until("Waiting")
            set_price(repository, 2400)
            repository.apply("fix.diff")
            assert " PROVEN " in read_until("Waiting")
        finally:
            watch.send_signal(signal.SIGINT)
