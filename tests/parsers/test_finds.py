"""Each kind of input with which `make fuzz` has crashed or stalled a parser, and a short seeded run of the fuzzer."""

import json
import tarfile
from random import Random

import pytest

from app.openapi import requests
from app.twin.refusals import Refusal
from benchmarks.fuzzing.damage import damaged
from benchmarks.fuzzing.parsers import PARSERS
from tests.limits.test_relay import mails_from, sender

LONG = 200_000
DIGITS = "9" * 5000
PAX = '[["a", "0", "", %s]]'
FRAME = "[[2, 0, %s]]"
LIBRARY = PARSERS["openapi"].samples[0].decode()
SPEC = '{"openapi": "3.0.0", "paths": %s}'

REFUSED = [
    ("forms", "--b\r\nContent-Disposition: form-data;" + "(" * 5000 + "\r\n\r\n1\r\n--b--", "can't be read"),
    ("archives", PAX % json.dumps({"size": "2" * LONG}), "not a complete"),
    ("archives", PAX % json.dumps({"GNU.sparse.major": "1", "GNU.sparse.minor": "0"}), "not a regular file"),
    ("archives", json.dumps([["a", tarfile.GNUTYPE_SPARSE.decode(), "", {}]]), "not a regular file"),
    ("manifests", "!!int ", "line 1: this value can't be read"),
    ("manifests", "flows:\n" + "  - steps:\n" * 2000, "line 1: flows"),
    ("manifests", 'start: "a\\0"', "line 1: this value can't be sent"),
    ("manifests", "flows: [{steps: [{seed: a, row: {a: .nan}}]}]", "can't be sent"),
    ("manifests", "flows: [{steps: [{seed: a, row: {a: !!binary YQ==}}]}]", "can't be sent"),
    ("manifests", "port: 1\nstart: \x01", r"line 2: YAML can't hold the character '\\x01'"),
    ("openapi", SPEC % json.dumps({"/a" * 1000: {"get": {}}}), "more than 128 segments"),
    ("supabase", "select=" + "p," * LONG, "more than 1664 columns"),
    ("supabase", "or=(" + '\\"' * LONG + ")", "filter"),
    ("supabase", "select=a%00:b", "select parameter"),
    ("supabase", "a" + "->b" * 50_000 + "=eq.1", "a column"),
    ("frames", FRAME % '{"event": "clock", "offset": NaN}', "not at a time"),
    ("frames", FRAME % f'{{"event": "clock", "offset": {DIGITS[:400]}}}', "too large"),
    ("frames", "[[1, 1, 5]]", "ended unexpectedly"),
    ("frames", json.dumps([[3, 2, {"service": "https", "host": "a"}]] * 2), "not the supervisor's"),
    ("pyproject.toml", "a = " + "[" * 5000, "nests too deeply"),
    ("pyproject.toml", "a." * LONG, "more than 64 parts"),
    ("pyproject.toml", f"a = {DIGITS}", "pyproject.toml is not valid TOML"),
    ("pyproject.toml", "tool = 1", "`tool` is not a table"),
    ("pyproject.toml", "project.name = []", "`project.name` is not text"),
    ("pyproject.toml", 'project.dependencies = "flask"', "`project.dependencies` is not a list"),
    ("pyproject.toml", "project.optional-dependencies.dev = [[]]", "is not a list of texts"),
    ("pyproject.toml", "tool.poetry.group.dev = 1", "`tool.poetry.group.dev` is not a table"),
    ("Pipfile", "packages.a.extras = [1.5]", "`packages.a.extras` is not a list of texts"),
    ("uv.lock", "package = [1]", "In uv.lock, `package` is not a table"),
    ("uv.lock", 'package = [{name = "a", version = "1", source = []}]', "`package.source` is not a table"),
    ("package.json", '{"overrides":' * 500 + "1" + "}" * 500, "nests too deeply"),
    ("package.json", "[" * 5000, "package.json is not valid JSON"),
    ("package.json", '{"scripts": {"prestart": "\\u0000"}}', "not a package manifest"),
    ("jsonc", '{"a"' + "}/*" * LONG, "Expecting"),
    ("jsonc", '"' + '\\"' * LONG, "Unterminated"),
    ("jsonc", "[" * 5000, "nests too deeply"),
]
READ = [
    *(
        ("openapi", LIBRARY.replace("/books", path))
        for path in ("/alte bücher", "/a%20%7Bb", "/{a/b}", "/{a} b", "/a" + "{a" * LONG)
    ),
    ("Pipfile", f'packages.a = "^{DIGITS}"'),
    ("uv.lock", 'package = [{version = "1"}]'),
    ("uv.lock", f'package = [{{name = "flask", version = "{DIGITS}"}}]'),
    ("package-lock.json", '{"resolved": "https://' + "a/-/" * LONG),
]


def label(value):
    return value[:24]


@pytest.mark.parametrize(("parser", "text", "cause"), REFUSED, ids=label)
def test_a_find_is_refused_with_its_cause(parser, text, cause):
    with pytest.raises(PARSERS[parser].refusals, match=cause):
        PARSERS[parser].read(text.encode())


@pytest.mark.parametrize(("parser", "text"), READ, ids=label)
def test_a_find_is_read(parser, text):
    assert PARSERS[parser].accepts(text.encode())


@pytest.mark.parametrize(
    "header",
    [
        "Content-Type:" + " text" * 40_000,
        "Content-Type: multipart/a; " + "(" * 1200,
        "Content-Type: text/plain; charset=idna",
    ],
    ids=label,
)
def test_a_mail_with_a_wild_header_is_still_taken(header):
    (mail,) = mails_from(sender(f"DATA\r\nSubject: Receipt\r\n{header}\r\n\r\nThanks\r\n.\r\n".encode()))
    assert "Receipt" in mail.subject + mail.text and "Thanks" in mail.text


@pytest.mark.parametrize("newline", ["\r\n", "\n"])
def test_a_multipart_body_gives_its_fields_and_its_files_names(newline):
    parts = ['name="a[b]"\n\nZoë', 'name="tags"\n\n1', 'name="tags"\n\n', 'name="scan"; filename="é.png"\n\n\0']
    body = "A preamble\n" + "".join(f"--b\nContent-Disposition: form-data; {part}\n" for part in parts) + "--b--\n"
    fields = requests._multipart('multipart/form-data; boundary="b"', body.replace("\n", newline).encode())
    assert fields == {"a": {"b": "Zoë"}, "tags": ["1", ""], "scan": "é.png"}
    with pytest.raises(Refusal, match="no boundary"):
        requests._multipart("multipart/form-data", body.encode())


@pytest.mark.parametrize("name", PARSERS)
def test_a_damaged_sample_is_read_or_refused(name):
    parser, random = PARSERS[name], Random(1)
    assert all(map(parser.accepts, parser.samples))
    for _ in range(40):
        parser.accepts(damaged(random.choice(parser.samples), parser.words, random))
