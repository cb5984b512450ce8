"""schemathesis over the service's own OpenAPI description, on Postgres, which refuses more than SQLite does."""

import os
import subprocess
import sys
from dataclasses import replace

from app.runs.outbound import AddressRefused, GuardedClient
from tests.service.harness import ok, serving


def test_no_generated_request_gets_a_server_error(production, tmp_path, monkeypatch):
    async def refuse(self, url):
        raise AddressRefused(cause="Generated URLs are never looked up.", next_step="")

    monkeypatch.setattr(GuardedClient, "check", refuse)
    with serving(replace(production, workers=0, requests_per_minute=10**6), hosted=True) as server:
        api = server.account("ada@example.com")
        sandbox = ok(api.post("/api/sandboxes", json={"spec": "stripe"}))
        run = ok(api.post(f"/api/sandboxes/{sandbox['id']}/workflows/accept_payment/run"))
        # Real ids, so that generated bodies get past the 404. What would delete them is left out.
        (tmp_path / "schemathesis.toml").write_text(
            f'[parameters]\nsandbox_id = "{sandbox["id"]}"\nrun_id = "{run["flow_run_id"]}"\n'
        )
        left_out = [
            f"--exclude-name=DELETE /api/{path}" for path in ("account", "sandboxes/{sandbox_id}", "runs/{run_id}")
        ]
        examples = os.environ.get("FUZZ_EXAMPLES", "8")
        done = subprocess.run(
            [
                *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/openapi.json"),
                *(
                    "--checks=not_a_server_error",
                    "--phases=fuzzing",
                    "--generation-deterministic",
                    f"--max-examples={examples}",
                ),
                *("--suppress-health-check=all", "--request-timeout=60", "--no-color", *left_out),
                f"--header=Authorization: {api.headers['authorization']}",
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
    assert "generated" in done.stdout
