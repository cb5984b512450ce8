"""Real processes on real Postgres, Redis and S3, with the real engine in real containers."""

import base64
import json
import subprocess
import tempfile
from pathlib import Path

import httpx
import pytest

from app.tools.examples import BUG, FOLDER
from deploy.local_stack import MissingProgram, Stack, free_port
from tests.service.harness import DIFF, ended, ok, until


def test_upload_worker_container_receipt_through_a_loss_of_redis():
    with tempfile.TemporaryDirectory(prefix="twinproof-stack-") as folder, Stack(Path(folder)) as stack:
        try:
            stack.start_stores()
        except MissingProgram as missing:
            pytest.skip(str(missing))
        stack.start_twinproof([free_port()], workers=1)
        key = json.loads(stack.twinproof("keys", "create", "--email", "ada@example.com", "--json"))["api_key"]
        url = stack.settings["TWINPROOF_PUBLIC_URL"]
        api = httpx.Client(base_url=url, headers={"authorization": f"Bearer {key}"}, timeout=60, trust_env=False)
        assert ok(api.get("/readyz"))["checks"] == {"database": True, "blobs": True, "redis": True}

        packed = subprocess.run(["tar", "czf", "-", "-C", FOLDER / "app", "."], capture_output=True, check=True).stdout
        upload = {"workspace_tar_b64": base64.b64encode(packed).decode(), "diff": (FOLDER / "fix.diff").read_text()}
        accepted = api.post("/api/proofs", json=upload | {"bug": BUG})
        until(lambda: ok(api.get(f"/api/jobs/{ok(accepted)['job_id']}"))["phase"] not in ("queued", "read"))
        stack.services["redis"].kill()
        job = ended(api, ok(accepted)["job_id"], seconds=400)
        assert job["result"] and job["result"]["verdict"] == "proven", job
        assert "<h1>Proven</h1>" in httpx.get(job["result"]["receipt_url"], trust_env=False).text

        assert ok(api.get("/readyz"))["status"] == "degraded"
        taken_without_redis = ok(api.post("/api/proofs", json=upload | {"diff": DIFF}))
        stack.services["redis"].start()
        assert "does not apply" in ended(api, taken_without_redis["job_id"], seconds=120)["error"]["cause"]
        until(lambda: not list((stack.folder / "s3").rglob("job_*")))
        scraper = {"authorization": f"Bearer {stack.secret}"}
        assert 'twinproof_jobs{status="queued"} 0.0' in api.get("/metrics", headers=scraper).text

        for name in ("beat", "worker-1", "api-1"):
            stack.services[name].stop()
            assert stack.services[name].process.returncode == 0, name
        log = "".join(stack.services[name].log.read_text() for name in ("api-1", "worker-1"))
        entries = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
        assert accepted.headers["x-request-id"] in {entry.get("request_id") for entry in entries}
        assert not [secret for secret in (key, stack.secret, job["job_id"], job["run_id"]) if secret in log]
