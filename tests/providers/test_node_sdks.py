"""Each provider through its Node SDK. The checks are in node/checks.mjs."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from app.twin.stories import Activity, Identity, Messages, Order, Payments
from tests.node_projects import installed
from tests.providers.harness import HOOK, SAM, delivery
from tests.providers.tours import TOURS

FIXTURE = Path(__file__).parent / "node"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return installed(FIXTURE, tmp_path_factory.mktemp("node") / "checks")


def set_the_scene(twin):
    """Makes an event, and returns what the checks need to know of it."""
    if payments := twin.story(Payments):
        purchase = payments.start(Order(SAM, "subscription", quantity=3))
        payments.pay(purchase, SAM)
        return {"purchase": purchase.id}
    if identity := twin.story(Identity):
        user, now = identity.sign_up(SAM), time.time()
        lasting = {"exp": int(now) + 3600}
        forged = [
            identity.token(user, at=now, claims=lasting, forgery=how)
            for how in ("wrong_key", "edited_payload", "alg_none")
        ]
        return {"user": user, "token": identity.token(user, at=now, claims=lasting), "forged": forged}
    if messages := twin.story(Messages):
        messages.report(messages.send(SAM), "delivered")
    else:
        twin.story(Activity).begin(SAM)
    return {}


@pytest.mark.parametrize("name", TOURS)
def test_node_sdk(project, serve, name):
    twin, url = serve(name)
    given = set_the_scene(twin) | twin.settings()
    sent = delivery(twin)
    given |= {"url": url, "hook": {"url": HOOK, "headers": sent.headers, "body": sent.body.decode(), "at": time.time()}}

    done = subprocess.run(
        ["node", "checks.mjs", name],
        input=json.dumps(given),
        cwd=project,
        env={"PATH": os.environ["PATH"], "HOME": str(project)},
        capture_output=True,
        text=True,
        timeout=120,
    )

    assert done.returncode == 0, done.stderr
    assert any(entry.changed for entry in twin.ledger())
    assert [entry.operation for entry in twin.ledger() if not entry.modelled] == []
