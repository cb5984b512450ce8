import json

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from app.data import data_dir
from app.errors import BadInput
from app.proof.manifest import Manifest, parse_manifest, read_manifest

TEXT = """start: node server.js
env:
  REGION: eu
  WORKERS: 1
flows:
  - steps:
      - request: post /orders
        json: {day: 2030-01-02}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_as_people_save_them(encoding, newline, tmp_path):
    (tmp_path / "Twinproof.YML").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    manifest = read_manifest(tmp_path)

    assert manifest.launch.start == "node server.js"
    assert manifest.variables == {"REGION": "eu", "WORKERS": "1"}
    assert (manifest.flows[0].steps[0].request, manifest.flows[0].steps[0].body) == (
        "POST /orders",
        {"day": "2030-01-02"},
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("start:", "strat:", "line 1: strat: there is no such setting. Did you mean `start`?"),
        ("post /orders", "orders", "line 7: flows.0.steps.0.request: write a method and a path"),
        ("  REGION", "\tREGION", "Indent with spaces"),
        ("start: node server.js", "directory: ../other", "line 1: directory: the folder has to be inside"),
        ("eu\n  WORKERS: 1", "&a eu\n  WORKERS: *a", "line 4: YAML aliases"),
        ("start: node server.js", "verdict: proven", "there is no such setting"),
    ],
)
def test_errors_name_the_line(old, new, message):
    with pytest.raises(BadInput) as error:
        parse_manifest(TEXT.replace(old, new).encode())
    assert message in str(error.value)


def test_the_published_schema_is_current_and_accepts_a_manifest():
    schema = json.loads((data_dir("specs") / "manifest.schema.json").read_text())
    assert schema == Manifest.model_json_schema()
    jsonschema.validate(yaml.safe_load("start: x\nflows: [{steps: [{request: POST /a}]}]"), schema)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, len(TEXT)), st.integers(0, 12), st.text(":-[]{}&*!|>'\"\n\t\0 a1%?", max_size=6))
def test_a_damaged_manifest_is_read_or_refused_by_name(start, length, junk):
    try:
        assert isinstance(parse_manifest((TEXT[:start] + junk + TEXT[start + length :]).encode()), Manifest)
    except BadInput as error:
        assert error.cause.startswith("twinproof.yaml, line ")
