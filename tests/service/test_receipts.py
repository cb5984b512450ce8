import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.proof.report import EXIT_CODES, Report
from app.runs import receipts, records
from app.runs.receipts.page import environment
from app.runs.redact import Redactor
from app.runs.verdicts import wording
from app.source import credentials
from tests.service.reports import CONFIG_VALUE, MARKUP, report


def test_no_credential_survives_in_a_report():
    text = Redactor([CONFIG_VALUE]).report(report()).model_dump_json()
    for secret in ("horse", "hunter22", "5257a869e7ec", "re_opaque", "sk_test_4eC", "s3cretpw"):
        assert secret in report().model_dump_json()
        assert secret not in text
    assert "Bearer [redacted]" in text


def test_config_values_that_are_ordinary_words_change_no_meaning():
    cleaned = Redactor(["proven", "violated", "true", "before", "webhook", "stripe", "200"]).report(report())
    assert (cleaned.verdict, cleaned.target.before.state, list(cleaned.output)) == (
        "proven",
        "violated",
        ["before", "after"],
    )
    assert cleaned.target.before.checks[0].steps[1].exchange.url.endswith("/stripe")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('secret = os.environ["STRIPE_WEBHOOK_SECRET"]', None),
        ("construct_event(body, header, secret=WEBHOOK_SECRET)", None),
        ("Basic subscriptions-are-renewed", None),
        ("+DB_PASSWORD=letmein", "+DB_PASSWORD=[redacted]"),
        ("email=a&password=letmein&x=1", "email=a&password=[redacted]&x=1"),
        ("pi_1_secret_abcdefghijklmnopqrs", "pi_1_secret_[redacted]"),
        ("eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.", "[redacted]"),
    ],
)
def test_values_go_and_code_stays(text, expected):
    assert Redactor().text(text) == (expected or text)


@pytest.mark.parametrize("pattern", [*credentials.LIVE.values(), *credentials.TEST])
@settings(derandomize=True, deadline=None, max_examples=3, database=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_every_known_shape_of_credential_is_masked(pattern, data):
    shape = re.compile(pattern.replace(r"\b", "").replace("(?<=_secret_)", "_secret_"), re.ASCII)
    assert "[redacted]" in Redactor().text(f"key {data.draw(st.from_regex(shape, fullmatch=True))} end")


@pytest.mark.parametrize("verdict", EXIT_CODES)
def test_a_receipt_leads_with_its_verdict_and_fetches_nothing(verdict):
    html = receipts.render(*records.proof_run("local", report(verdict)))
    assert f"<h1>{wording(verdict).label}</h1>" in html
    assert ('class="verdict good"' in html) == (verdict == "proven")
    assert "emails sent: 2 → 1" in html
    assert MARKUP not in html and "&lt;script&gt;" in html
    assert not re.search(r'<script|<[^>]+ (src|href)="(?!data:)', html)


def test_a_receipt_of_an_app_that_never_ran_shows_its_output():
    failed = Report(
        verdict="unproven", reason="It crashed.", output={"before": "KeyError: 'X'"}, draft_manifest="start: x"
    )
    html = receipts.render(*records.proof_run("local", failed))
    assert "KeyError" in html and "start: x" in html


def test_backticks_become_code_and_all_else_stays_text():
    shown = environment().from_string("{{ text | prose }}").render(text="Run `a <b>` & <i>`")

    assert shown == "Run <code>a &lt;b&gt;</code> &amp; &lt;i&gt;`"
