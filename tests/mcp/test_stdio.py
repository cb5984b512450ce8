"""What `twinproof mcp` sends to a server, and what `twinproof mcp install` leaves in a client's configuration."""

import base64
import io
import json
import tarfile
import tomllib

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from app.cli.main import main
from app.errors import BadInput, TwinproofError
from app.mcp import install, jsonc
from app.mcp.venues import AnotherServer
from app.progress import Progress
from app.tools import account, agent, packing
from app.tools.remote import Remote
from tests.service.harness import DIFF, listening, until

LIVE_KEY = "sk_live_" + "51Hq8ZkA7bC9dE2fG4hJ6kL8m"
SENT = "app.py .env.example secrets.py src/build/page.js web/package.json"
KEPT_HOME = (
    ".git/config node_modules/a/i.js .venv/x dist/a.js web/build/a.js CLAUDE.md src/Agents.md .cursor/rules/a .mcp.json"
    " .env .ENV.local web/prod.env secrets.json secrets/db.txt tls.pem .npmrc .aws/config service-account-1.json"
)


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("API_KEY", "BASE_URL", "TELEMETRY"):
        monkeypatch.delenv(f"TWINPROOF_{name}", raising=False)
        monkeypatch.delenv(f"FETCHSANDBOX_{name}", raising=False)
    for name in ("XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "TWINPROOF_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def project(tmp_path):
    for name in f"{SENT} {KEPT_HOME}".split():
        (path := tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("send()\n" if name in SENT.split() else LIVE_KEY)
    (tmp_path / "outside").write_text(LIVE_KEY)
    (tmp_path / "project/link").symlink_to(tmp_path / "outside")
    return tmp_path / "project"


@pytest.fixture
def recorder(home, monkeypatch):
    """The requests that a server of ours gets."""
    reply = json.dumps({"job_id": "job_1", "answer": {"next_step": "none"}}).encode()
    with listening(lambda request: (200, {}, reply)) as (url, seen):
        monkeypatch.setenv("FETCHSANDBOX_BASE_URL", url)
        yield seen


def forward(name, **arguments):
    tool = agent.named(name)
    return AnotherServer(Remote.configured()).call(tool, tool.parse(arguments), Progress())


def test_an_upload_holds_the_source_and_nothing_private(project, recorder):
    forward("prove_fix", path=str(project), diff=DIFF)

    body = json.loads(recorder[0].body)
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(body["workspace_tar_b64"]))) as archive:
        assert set(archive.getnames()) == set(SENT.split())
    assert str(project) not in str(body)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_live_secret_is_refused_by_file_name_before_anything_is_sent(project, recorder, monkeypatch, encoding):
    monkeypatch.setenv("TWINPROOF_TELEMETRY", "0")
    with pytest.raises(BadInput, match="The diff holds"):
        forward("prove_fix", path=str(project), diff=f"{DIFF}+{LIVE_KEY}\n")
    (project / "src/pay.js").write_text(f"key = '{LIVE_KEY}'", encoding)
    with pytest.raises(BadInput, match=r"src/pay\.js holds") as refusal:
        forward("find_bugs", path=str(project))

    assert not recorder and LIVE_KEY not in str(refusal.value)


def test_telemetry_is_four_fields_and_can_be_stopped(recorder, monkeypatch):
    monkeypatch.setenv("FETCHSANDBOX_TELEMETRY", "0")
    forward("list_specs")
    monkeypatch.delenv("FETCHSANDBOX_TELEMETRY")
    forward("guide", intent="private words")
    until(lambda: len(recorder) >= 3)

    assert [request.path.rpartition("/")[2] for request in recorder] == ["list_specs", "guide", "telemetry"]
    assert "x-twinproof-machine" not in recorder[0].headers
    event = json.loads(recorder[2].body)
    assert set(event) == {"machine_id", "tool", "latency_ms", "success"} and event["success"]


def test_a_server_does_the_work_with_the_right_key(server, engine, home, project, monkeypatch):
    monkeypatch.setenv("TWINPROOF_BASE_URL", server.url)
    with pytest.raises(TwinproofError, match="twinproof login"):
        forward("prove_fix", path=str(project), diff=DIFF)
    Remote.configured().store({"api_key": account.create_key(server.owner("a@example.com"), "test").api_key})

    assert forward("prove_fix", path=str(project), diff=DIFF)["receipt_url"].startswith(server.url)
    monkeypatch.setenv("FETCHSANDBOX_API_KEY", "fsk_another")
    with pytest.raises(TwinproofError, match="doesn't know that key"):
        forward("list_specs")


@pytest.mark.parametrize("path", ["/", "~", "no/such/folder", "nul\0"])
def test_what_is_no_project_is_refused(home, path):
    home.mkdir()
    with pytest.raises(BadInput, match="folder"):
        packing.project_folder(path)


def installed(*arguments):
    return CliRunner().invoke(main, ["mcp", "install", *arguments])


@pytest.mark.parametrize("name", install.clients())
def test_install_makes_an_entry_once(home, name):
    client = install.clients()[name]
    assert installed(name, "--server", "https://proof.test/").exit_code == 0
    text = client.file.read_text()
    assert installed(name).exit_code == 0 and client.file.read_text() == text

    entry = (tomllib if name == "codex" else json).loads(text)[client.section]["twinproof"]
    assert client.file.is_relative_to(home) and entry["command"].endswith("twinproof")
    assert (entry["args"], entry["env"]) == (["mcp"], {"TWINPROOF_BASE_URL": "https://proof.test"})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("zed", '// Zoë\r\n{\r\n  "url": "a://b", /* } */\r\n  "context_servers": {\r\n    "x": {},\r\n  },\r\n}\r\n'),
        ("codex", '# Zoë\nmodel = "m"\n\n[mcp_servers.x] # mine\ncommand = "x"\n'),
    ],
)
def test_install_keeps_every_line(home, tmp_path, name, text, encoding):
    (file := tmp_path / "config").write_bytes(text.encode(encoding))
    assert installed(name, "--config", str(file)).exit_code == 0

    after = file.read_bytes().decode(encoding)
    assert set(text.splitlines(keepends=True)) < set(after.splitlines(keepends=True))
    parsed = tomllib.loads(after) if name == "codex" else json.loads(jsonc.plain(after))
    assert set(parsed[install.clients()[name].section]) == {"x", "twinproof"}


@pytest.mark.parametrize("text", ['{"mcpServers": ', '{"mcpServers": []}', "[]"])
def test_install_leaves_a_broken_file_alone(home, tmp_path, text):
    (file := tmp_path / "config").write_text(text)
    result = installed("cursor", "--config", str(file))

    assert (result.exit_code, file.read_text()) == (2, text) and "left as it is" in result.output


_TEXT = st.text('a/*,"\\{}:\n é', max_size=6)
_JSON = st.recursive(_TEXT | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(_TEXT, inner), max_leaves=6)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.dictionaries(_TEXT, _JSON), st.dictionaries(_TEXT, _JSON), _TEXT, _JSON, st.sampled_from([None, 2]))
def test_setting_a_value_changes_only_that_value(outer, inner, key, value, indent):
    text = jsonc.with_value(json.dumps(outer | {"servers": inner}, indent=indent), ("servers", key), value)

    assert json.loads(text) == outer | {"servers": inner | {key: value}}
