import base64
import gzip
import json
from contextlib import closing
from pathlib import Path
from random import Random
from urllib.parse import urlsplit
from urllib.request import url2pathname
from xml.etree import ElementTree

import jwt
import pytest

from app.runs import receipts, records, signing
from app.runs.receipts import sealed
from app.settings import Settings
from app.storage.backend import Backend
from app.tools import receipts as tools
from app.tools.context import local_context
from tests.service.harness import ok
from tests.service.reports import report


def trusted(backend):
    return signing.read_keys(json.dumps(signing.published_keys(backend)).encode())


@pytest.fixture
def backend(tmp_path):
    with closing(Backend.open(Settings(home=tmp_path / "home"))) as opened:
        yield opened


def test_a_proof_from_git_is_verified_and_replayed(machine, repository):
    repository.apply("fix.diff")
    bug = ("--bug", "customers get two receipts")
    status, proof = machine.json("prove", "--base", "HEAD", *bug, cwd=repository.app)
    assert (status, proof["verdict"]) == (0, "proven"), proof
    receipt = Path(url2pathname(urlsplit(proof["receipt_url"]).path))
    diff = receipt.with_name("fix.diff")
    diff.write_text(repository.git("diff", "--full-index", "--relative=services/shop") + "\n")
    repository.git("restore", ".")

    status, found = machine.json("verify", receipt, "--path", repository.app, "--diff", diff)
    assert (status, found["measured_by"], found["matched"]) == (0, "user", ["receipt", "tree", "diff"]), found
    status, again = machine.json("replay", receipt, "--path", repository.app)
    assert (status, again["verdict"], again["seed"]) == (0, "proven", proof["seed"]), again

    for file, cause in ((diff, "This diff"), (repository.app / "shop.py", "This tree"), (receipt, "changed")):
        file.write_bytes(file.read_bytes().replace(b"e", b"f", 1))
        status, found = machine.json("verify", receipt, "--path", repository.app, "--diff", diff)
        assert (status, found["verified"], cause in found["reason"]) == (1, False, True), found


@pytest.mark.parametrize("form", ["html", "json"])
def test_any_changed_byte_fails(backend, form):
    run, evidence = records.proof_run("local", report())
    content = sealed.seal_json(backend, run, evidence)
    if form == "html":
        content = receipts.write_file(backend, run, evidence).read_bytes()
    keys, random = trusted(backend), Random(1)
    assert sealed.verify(content, keys).claims["verdict"] == run.verdict
    envelope = content.rindex(b"envelope")
    places = {*range(envelope - 20, envelope + 2500), *range(len(content) - 400, len(content))}
    for place in sorted(places | set(random.sample(range(len(content)), 300))):
        if place < len(content):
            other = b"\t" if content[place] == 32 else bytes([content[place] ^ 1])
            with pytest.raises(signing.NotVerified):
                sealed.verify(content[:place] + other + content[place + 1 :], keys)
    with pytest.raises(signing.NotVerified):
        sealed.verify(content + b"\n", keys)


def test_receipts_outlive_a_rotation_but_not_a_revocation(backend, machine):
    run, evidence = records.proof_run("local", report())
    old = receipts.write_file(backend, run, evidence)
    newest = json.loads(machine.run("signing-keys", "rotate").stdout)["keys"][0]
    assert "d" not in newest
    assert sealed.verify(sealed.seal_json(backend, run, evidence), trusted(backend)).key_id == newest["kid"]
    status, found = machine.json("verify", old)
    assert (status, found["key_id"] != newest["kid"]) == (0, True)
    signing.rotate(backend, revoke=True)
    with pytest.raises(signing.NotVerified, match="not trusted"):
        sealed.verify(old.read_bytes(), trusted(backend))


def test_a_servers_receipt_is_a_dsse_envelope_with_a_badge_and_a_preview(hosted, tmp_path):
    owner, visitor = hosted.owner("owner@example.com"), hosted.client()
    run, evidence = records.proof_run(owner.tenant.id, report().model_copy(update={"diff": "the owner's diff"}))
    records.save(hosted.backend, run, evidence)
    document, keys = visitor.get(f"/runs/{run.id}/receipt.json"), visitor.get(signing.KEYS_PATH)
    envelope = document.json()["envelope"]
    payload = base64.b64decode(envelope["payload"])
    signed = b"DSSEv1 28 application/vnd.in-toto+json %d %s" % (len(payload), payload)
    jwt.PyJWK(keys.json()["keys"][0]).key.verify(base64.b64decode(envelope["signatures"][0]["sig"]), signed)
    assert json.loads(payload)["_type"] == "https://in-toto.io/Statement/v1"
    assert b"the owner's diff" not in payload + document.content

    for name, answer in (("receipt.json", document), ("keys.json", keys)):
        (tmp_path / name).write_bytes(answer.content)
    with local_context(Settings(home=tmp_path / "reader")) as reader:
        file, nothing = str(tmp_path / "receipt.json"), tools.Inputs(None, None)
        found = tools.verify(reader, file, nothing, keys=str(tmp_path / "keys.json"), require_server=True)
        assert (found.verdict, found.measured_by) == ("proven", "server")
        with pytest.raises(signing.NotVerified, match="not trusted"):
            tools.verify(reader, file, nothing)

    assert (
        ElementTree.fromstring(visitor.get(f"/runs/{run.id}/badge.svg").text).get("aria-label") == "twinproof: proven"
    )
    assert '<meta property="og:title" content="Proven: ' in visitor.get(f"/runs/{run.id}").text
    records.set_visibility(hosted.backend, run, "private")
    assert {visitor.get(f"/runs/{run.id}/{name}").status_code for name in ("receipt.json", "badge.svg")} == {404}


def test_a_published_receipt_never_passes_for_the_servers(hosted, tmp_path):
    packed = base64.b64encode(gzip.compress(report().model_dump_json().encode())).decode()
    body, visitor = {"kind": "proof", "report_gzip_b64": packed}, hosted.client()
    assert visitor.post("/api/runs", json=body).status_code == 401
    author = hosted.account("author@example.com")
    assert author.post("/api/runs", json=body | {"report_gzip_b64": "AAAA"}).status_code == 400
    run = ok(author.post("/api/runs", json=body))
    seen = ok(visitor.get(f"/api/runs/{run['id']}"))
    assert (seen["verdict"], seen["green_allowed"]) == ("reported_proven", False)
    assert seen["evidence"]["report"]["green_allowed"] is False
    assert "<h1>Self-reported: proven</h1>" in visitor.get(run["receipt_url"]).text
    assert "self-reported" in visitor.get(f"{run['receipt_url']}/badge.svg").text
    with local_context(Settings(home=tmp_path / "reader")) as reader:
        nothing = tools.Inputs(None, None)
        assert tools.verify(reader, run["receipt_url"], nothing).measured_by == "user"
        with pytest.raises(signing.NotVerified, match="user's machine"):
            tools.verify(reader, run["receipt_url"], nothing, keys=hosted.url + signing.KEYS_PATH, require_server=True)
