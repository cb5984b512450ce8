"""A report to store and render, with markup and credentials wherever a user's text can be."""

from app.proof.report import (
    Check,
    ClassResult,
    Control,
    Difference,
    Exchange,
    Measurement,
    Report,
    SeenEffect,
    StepRecord,
)

MARKUP = "<script>document.title='ran'</script><img src=x onerror=alert(1)>"
CONFIG_VALUE = "correct horse/battery"


def _check(violated):
    delivery = Exchange(
        method="POST",
        url="/webhooks/stripe",
        request_headers={"stripe-signature": "t=1,v1=5257a869e7ec", "content-type": "application/json"},
        request_body=f'{{"id": "evt_1", "note": "{MARKUP}", "password": "hunter22"}}',
        status=200,
        response_body='{"received": true}',
    )
    mail = Exchange(
        method="POST",
        url="https://api.resend.com/emails?k=correct+horse%2Fbattery",
        request_headers={"authorization": "Bearer re_opaque"},
        status=200,
    )
    sent = SeenEffect(source="provider", text="Resend email to ada@example.com: Your receipt for order 1")
    paid = SeenEffect(source="database", text="orders 1: status open -> paid")
    steps = [
        StepRecord(title="Create an order", exchange=Exchange(method="POST", url="/orders", status=201)),
        StepRecord(title="Deliver checkout.session.completed", exchange=delivery, calls=[mail], effects=[sent, paid]),
        StepRecord(
            title="Deliver the same event again",
            injected=True,
            offending=violated,
            exchange=delivery,
            calls=[mail] * violated,
            effects=[sent] * violated,
        ),
    ]
    state, detail = (
        ("violated", "The repeat sent another email.") if violated else ("held", "The repeat added nothing.")
    )
    check = Check(key="again", title="The same event, twice", state=state, detail=detail, steps=steps)
    return Measurement(state=state, detail=detail, checks=[check])


def report(verdict="proven"):
    duplicate = ClassResult(
        pattern="webhook_duplicate_side_effect",
        title="A redelivered webhook repeats its work",
        invariant="Delivering an event again adds no business effect.",
        before=_check(True),
        after=_check(verdict == "not_fixed"),
        controls=[
            Control(title="A second purchase gets its email", intact=verdict != "regressed", detail="1 email before.")
        ],
        shown="again",
        differences=[
            Difference(label="emails sent", before="2", after="1"),
            Difference(label="rows", before="1", after="1"),
        ],
    )
    forged = ClassResult(
        pattern="webhook_signature_unverified",
        title="Forged webhooks are accepted",
        invariant="An event that the provider never signed has no effect.",
        before=_check(False),
        after=_check(False),
    )
    return Report(
        verdict=verdict,
        reason="A redelivery sent a second email before the diff, and none after it.",
        bug=f"customers get two receipts {MARKUP}",
        pattern=duplicate.pattern,
        classes=[duplicate, forged],
        not_checked=["Redelivery after a restart."],
        diff="--- a/shop.py\n+++ b/shop.py\n@@ -1 +1,2 @@\n-send(order)\n"
        f"+send_once(order)  # {MARKUP}\n+KEY = 'sk_test_4eC39Hq'\n",
        output={"before": f"listening with {CONFIG_VALUE} on postgres://shop:s3cretpw@db/shop", "after": "listening"},
        stack={"runtime": "python", "framework": "flask"},
        timings={"install": 0.1, "boot": 1.2, "measure": 0.8},
        seconds=2.3,
        engine="twinproof 0.1.0",
    )
