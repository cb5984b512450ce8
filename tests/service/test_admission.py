"""Past its capacity a server refuses at once, does nothing of what it refused, and recovers."""

import socket
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from itertools import islice

from app.runs import sandboxes
from tests.service.harness import call, ok, serving


def make(client):
    return ok(client.post("/api/sandboxes", json={"spec": "stripe"}))


def first(futures, count):
    return [future.result() for future in islice(as_completed(futures, 10), count)]


def test_a_tenant_gets_half_of_the_places_for_sandbox_calls_and_the_last_comer_none(embedded):
    with serving(replace(embedded, twin_calls_at_once=4), hosted=True) as server, ThreadPoolExecutor(9) as pool:
        made = [make(server.account(f"{name}@example.com")) for name in ("ada", "bo", "cy")]
        for sandbox in made:
            ok(call(sandbox, "GET", "/v1/customers"))
        sent, refused = [], []
        with sandboxes.opened(server.backend, sandboxes.find(server.backend, made[0]["id"])):
            for sandbox in made:
                sent.append([pool.submit(call, sandbox, "POST", "/v1/customers") for _ in range(3)])
                refused += first(sent[-1], 3 if sandbox is made[2] else 1)
        assert [(answer.status_code, answer.headers["retry-after"]) for answer in refused] == [
            *[(429, "1")] * 2,
            *[(503, "2")] * 3,
        ]
        assert refused[-1].json()["error"]["code"] == "overloaded"
        accepted = [sum(future.result().is_success for future in futures) for futures in sent]
        assert accepted == [len(ok(call(sandbox, "GET", "/v1/customers"))["data"]) for sandbox in made] == [2, 2, 0]


def test_api_requests_past_the_limit_are_refused_while_probes_answer(embedded):
    with serving(replace(embedded, requests_at_once=2)) as server, ThreadPoolExecutor(3) as pool:
        api = server.client()
        sandbox = make(api)
        with server.backend.db.write():
            sent = [pool.submit(api.get, f"/api/sandboxes/{sandbox['id']}") for _ in range(3)]
            (refused,) = first(sent, 1)
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "2")
            assert "limit of 2 API requests" in refused.json()["detail"]
            assert ok(api.get("/healthz")) and 'twinproof_refused_total{code="overloaded"}' in api.get("/metrics").text
        assert sorted(future.result().status_code for future in sent) == [200, 200, 503]
        assert [api.get("/api/nowhere").status_code for _ in range(3)] == [404] * 3


def test_an_upload_that_stalls_holds_no_place(embedded):
    head = b"POST /api/sandboxes HTTP/1.1\r\nhost: localhost\r\ncontent-length: 99\r\nexpect: 100-continue\r\n\r\n"
    with serving(replace(embedded, requests_at_once=1)) as server:
        with socket.create_connection(("127.0.0.1", server.backend.settings.port)) as stalled:
            stalled.sendall(head)
            assert b"100 Continue" in stalled.recv(100)
            make(server.client())
        assert server.client().get("/healthz").is_success
