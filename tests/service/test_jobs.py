import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from sqlalchemy import update

from app.runs import jobs, records, retention
from app.source import archives
from app.storage import schema
from app.storage.backend import Backend
from app.tools import account
from app.tools import jobs as tools
from app.tools.context import Context
from tests.service.harness import DIFF, UPLOAD, ended, ok, serving, until
from tests.service.reports import report
from workers.queue.execution import Execution


def submit(backend, email, bug):
    context = account.act_as(Context(backend), email)
    return tools.submit_proof_job(context, archives.pack({"app.py": "send()\n"}), DIFF, bug=bug).job_id


def expire_leases(backend):
    with backend.db.write() as connection:
        connection.execute(update(schema.jobs).values(lease_until=time.time() - 1))


def result_of(backend, job_id):
    with backend.db.read() as connection:
        return jobs.search(connection, schema.jobs.c.id == job_id)[0]


def test_a_job_shows_progress_ends_with_a_receipt_and_keeps_no_source(settings, engine):
    engine.go.clear()
    with serving(settings, hosted=True) as server:
        ada = server.account("ada@example.com")
        job_id = ok(ada.post("/api/proofs", json=UPLOAD))["job_id"]
        assert ok(ada.post("/api/proofs", json=UPLOAD))["job_id"] == job_id
        until(lambda: ok(ada.get(f"/api/jobs/{job_id}"))["phase"] == "boot")
        assert (engine.trees[0] / "app.py").read_text() == "send()\n"
        engine.go.set()
        result = ended(ada, job_id)["result"]
        assert (result["verdict"], result["before"], result["after"]) == ("proven", "violated", "held")
        assert "<h1>Proven</h1>" in server.client().get(result["receipt_url"]).text
        until(lambda: not any(server.backend.blobs.get(key(job_id)) for key in (jobs.source_key, jobs.arguments_key)))
        assert not engine.trees[0].exists()
        assert ok(ada.get("/api/account"))["today"]["jobs"]["used"] == 1


def test_cancel_stops_the_work_and_leaves_no_run(hosted, engine):
    engine.go.clear()
    ada = hosted.account("ada@example.com")
    job_id = ok(ada.post("/api/proofs", json=UPLOAD))["job_id"]
    until(lambda: engine.trees)
    assert ok(ada.post(f"/api/jobs/{job_id}/cancel"))["status"] == "cancelled"
    assert engine.stopped.wait(60)
    assert hosted.backend.blobs.get(jobs.source_key(job_id)) is None
    assert ok(ada.get("/api/runs")) == []


def test_a_job_past_its_deadline_ends(hosted, engine):
    engine.go.clear()
    ada = hosted.account("ada@example.com")
    job = ended(ada, ok(ada.post("/api/proofs", json=UPLOAD | {"timeout_s": 0.1}))["job_id"])
    assert "time limit" in job["error"]["cause"]


def test_a_job_resumes_after_the_server_restarts(embedded, engine):
    engine.go.clear()
    with serving(embedded) as server:
        job_id = ok(server.client().post("/api/proofs", json=UPLOAD))["job_id"]
        until(lambda: engine.trees)
    engine.go.set()
    with serving(embedded) as server:
        assert ended(server.client(), job_id)["status"] == "done"
        assert len(ok(server.client().get("/api/runs"))) == 1


def test_a_worker_that_lost_its_lease_cannot_write_a_second_result(backend, engine):
    job_id = submit(backend, "ada@example.com", "one")
    stalled = jobs.claim(backend)
    assert jobs.claim(backend) is None
    expire_leases(backend)
    successor = jobs.claim(backend)
    late, _ = records.proof_run(stalled.tenant_id, report("not_fixed"))
    assert not jobs.renew(backend, stalled, "boot", "")
    assert not jobs.finish(backend, stalled, "done", {}, late)
    Execution(backend, successor).run()
    assert not jobs.finish(backend, successor, "done", {}, late)
    assert [run.id for run in records.search(backend)] == [result_of(backend, job_id).run_id]


def test_a_job_that_keeps_killing_workers_ends_with_a_reason(backend, engine):
    job_id = submit(backend, "ada@example.com", "one")
    for _ in range(jobs.MAX_ATTEMPTS):
        jobs.claim(backend)
        expire_leases(backend)
    Execution(backend, jobs.claim(backend)).run()
    assert result_of(backend, job_id).result["code"] == "interrupted"
    assert not engine.trees


def test_a_job_whose_worker_has_no_room_ends_with_that_reason(embedded, monkeypatch):
    monkeypatch.setattr("workers.queue.kinds.prove.redacted_proof", lambda **_: Path("/dev/full").write_text("x"))
    with closing(Backend.open(embedded)) as backend:
        job_id = submit(backend, "ada@example.com", "one")
        Execution(backend, jobs.claim(backend)).run()
        assert "disk is full" in result_of(backend, job_id).result["cause"]


def test_a_backlog_starves_nobody_and_no_job_is_claimed_twice(backend):
    backlog = [submit(backend, "busy@example.com", f"bug {number}") for number in range(8)]
    first = jobs.claim(backend)
    jobs.finish(backend, first, "done", {})
    latecomer = submit(backend, "late@example.com", "bug")
    assert (first.id, jobs.claim(backend).id) == (backlog[0], latecomer)
    with ThreadPoolExecutor(4) as pool:
        claimed = [job.id for job in pool.map(jobs.claim, [backend] * 12) if job]
    assert sorted(claimed) == sorted(backlog[1:])


def test_a_job_that_no_worker_takes_ends_and_its_source_goes(backend):
    job_id = submit(backend, "ada@example.com", "one")
    retention.tidy(backend, time.time() + 2 * jobs.MAX_WAIT_SECONDS)
    assert result_of(backend, job_id).result["code"] == "expired"
    assert backend.blobs.get(jobs.source_key(job_id)) is None


def test_unfinished_jobs_are_capped_per_tenant(embedded):
    with serving(replace(embedded, workers=0, waiting_jobs=2), hosted=True) as server:
        ada = server.account("ada@example.com")
        answers = [ada.post("/api/proofs", json=UPLOAD | {"bug": f"bug {number}"}) for number in range(3)]
        assert [answer.status_code for answer in answers] == [202, 202, 429]
        assert answers[2].headers["retry-after"]
        assert server.account("bob@example.com").post("/api/proofs", json=UPLOAD).status_code == 202


def test_bad_uploads_are_refused_at_once(local):
    for change, cause in [
        ({"diff": "fixed it"}, "not a unified diff"),
        ({"files": None, "workspace_tar_b64": "aGVsbG8="}, "not a complete gzipped tar"),
        ({"files": {"../x": ""}}, "leads outside"),
        ({"timeout_s": "soon"}, "timeout_s"),
    ]:
        answer = local.client().post("/api/proofs", json=UPLOAD | change)
        assert answer.status_code == 400 and cause in answer.json()["detail"]
    assert ok(local.client().get("/api/jobs")) == []
