"""Files as editors, shells and chats leave them read like clean ones, or the message names the cause."""

import json
import re
from pathlib import Path

import pytest

from app.errors import TwinproofError
from app.openapi import reading
from app.proof.manifest import parse_manifest
from app.proof.ports import Launch
from benchmarks.fuzzing.parsers import SAMPLES, project_with
from tests.parsers.meanings import meaning
from workers.runtime import stacks

SPEC = (Path(__file__).parents[1] / "openapi/library.yaml").read_text("utf-8")
CLEAN = {file.stem: file.read_text("utf-8") for file in sorted(SAMPLES.iterdir())}
del CLEAN["session.smtp"], CLEAN["settings.jsonc"]
CLEAN |= {
    "library.yaml": SPEC,
    "library.json": json.dumps(reading.read(SPEC.encode()), indent=2, ensure_ascii=False),
    ".env": 'STRIPE_KEY=sk_test_1\nexport SHOP="Café Noir"\nDEBUG=true # for now\n',
}
SAVED = {
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no BOM": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
}


@pytest.fixture
def read(tmp_path_factory):
    return lambda name, data: meaning(name, data, tmp_path_factory.mktemp("saved"))


@pytest.mark.parametrize("name", CLEAN)
def test_encodings_and_line_ends(read, name):
    clean = read(name, CLEAN[name].encode())
    assert [way for way, saved in SAVED.items() if read(name, saved(CLEAN[name])) != clean] == []


@pytest.mark.parametrize("name", [name for name in CLEAN if not name.endswith(".diff")])
def test_a_name_in_capitals(read, name):
    assert read(name.upper(), CLEAN[name].encode()) == read(name, CLEAN[name].encode())


@pytest.mark.parametrize("name", ["package.json", "library.json", "pyproject.toml", "Pipfile", "requirements.txt"])
def test_tabs_where_the_format_has_them(read, name):
    tabbed = re.sub(r"(?m)^ +| (?=[=#;])", "\t", CLEAN[name])
    assert "\t" in tabbed and read(name, tabbed.encode()) == read(name, CLEAN[name].encode())


def test_the_clean_files_mean_what_they_say(read):
    def packages(name):
        return read(name, CLEAN[name].encode())[-1]

    assert read(".env", CLEAN[".env"].encode()) == {"STRIPE_KEY": "sk_test_1", "SHOP": "Café Noir", "DEBUG": "true"}
    assert packages("requirements.txt").requirements[:3] == ["flask", "gunicorn==23.0.0", "psycopg2-binary==2.9.9"]
    assert packages("uv.lock").constraints == ["flask==3.1.0"]
    for lock in ("pnpm-lock.yaml", "yarn.lock", "bun.lock"):
        assert b"4.21.1" in packages(lock).lock[lock]


SLIPS = {
    "code fence": lambda text: f"```\n{text}```\n",
    "merge conflict": lambda text: f"<<<<<<< HEAD\n{text}=======\n{text}>>>>>>> main\n",
    "no-break": lambda text: re.sub(r"([:=]) ", "\\1\xa0", text, count=1),
    "Save all of it as UTF-8": lambda text: text + "\n" + "more\r\n".encode("utf-16-le").decode(),
    "not tabs": lambda text: re.sub(r"(?m)^ +", "\t", text, count=1),
    "straight quotes": lambda text: re.sub(r'"([^"]*)"', "“\\1”", text, count=1),
}
EVERYWHERE = ("code fence", "merge conflict", "Save all of it as UTF-8")


@pytest.mark.parametrize(
    ("name", "slips"),
    [
        ("twinproof.yaml", (*EVERYWHERE, "no-break", "not tabs")),
        ("library.yaml", (*EVERYWHERE, "no-break", "not tabs")),
        ("package.json", (*EVERYWHERE, "no-break", "straight quotes")),
        ("pyproject.toml", (*EVERYWHERE, "no-break", "straight quotes")),
        ("uv.lock", EVERYWHERE),
        ("requirements.txt", EVERYWHERE),
    ],
)
def test_a_slip_is_named(read, name, slips):
    for slip in slips:
        with pytest.raises(TwinproofError, match=slip):
            read(name, SLIPS[slip](CLEAN[name]).encode())


@pytest.mark.parametrize(
    ("name", "slip"),
    [("package-lock.json", "merge conflict"), ("bun.lock", "code fence")],
)
def test_a_lock_file_with_a_slip_is_set_aside_and_the_slip_named(name, slip):
    plan = stacks.plan(project_with(name, SLIPS[slip](CLEAN[name]).encode()), Launch())
    assert plan.packages.wanted["express"] == "^4.19.0" and not plan.packages.lock
    assert plan.notes[0].startswith(f"{name} can't be read") and slip in plan.notes[0]


def test_node_gets_a_package_json_that_it_can_read():
    plan = stacks.plan(project_with("package.json", SAVED["PowerShell"](CLEAN["package.json"])), Launch())
    assert plan.source.files["package.json"].content == CLEAN["package.json"].encode()


def test_requirements_from_windows_and_from_a_web_page(read):
    text = "-r Requirements\\Base.txt\nstripe\xa0>=\xa016\n\ufeffresend\n"
    assert read("requirements.txt", text.encode())[-1].requirements == ["flask", "resend", "stripe >= 16"]


def test_a_manifests_values_stay_as_written():
    env = "env: {VERSION: 1.10, MASK: 0x1F, DEBUG: yes, ON: 1}"
    row = "{zip: 01234, at: 12:30, id: 12345678901234567890123, price: 1.10, count: 10, 7: 0}"
    manifest = parse_manifest(f"{env}\nflows: [{{steps: [{{seed: a, row: {row}}}]}}]".encode())
    assert manifest.variables == {"VERSION": "1.10", "MASK": "0x1F", "DEBUG": "true", "ON": "1"}
    written = {"zip": "01234", "at": "12:30", "id": "12345678901234567890123"}
    assert manifest.flows[0].steps[0].row == written | {"price": 1.1, "count": 10, "7": 0}
