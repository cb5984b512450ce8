from dataclasses import replace

import pytest

from app import providers, reference
from app.twin.stories import Identity, Listings, Payments, Subscriptions, Webhooks


@pytest.mark.parametrize("pattern", reference.PATTERNS)
def test_the_buggy_handler_fails_and_the_fixed_one_holds(pattern):
    for provider in reference.providers_of(pattern):
        result = reference.compare(pattern, provider)

        assert result.confirmed, (provider, result.probes)
        assert {probe.control for probe in result.probes} == {True, False}
        assert len(result.fixed_source.splitlines()) <= 15


@pytest.mark.parametrize(
    ("story", "words"),
    [
        (Webhooks, ("webhook_",)),
        (Identity, ("jwt_",)),
        (Payments, ("decline", "unpaid")),
        (Subscriptions, ("entitlement",)),
        (Listings, ("pagination", "rate_limit", "provider_auth")),
    ],
)
def test_every_provider_with_the_story_has_handlers(story, words):
    able = {name for name in providers.names() if story in providers.load(name).stories}

    assert {frozenset(reference.providers_of(name)) for name in reference.PATTERNS if name.startswith(words)} == {
        frozenset(able)
    }


def does_nothing(app, request):
    return 200


@pytest.mark.parametrize("pattern", reference.PATTERNS)
def test_a_handler_that_does_nothing_is_no_fix(pattern, monkeypatch):
    definition, provider = reference.PATTERNS[pattern], reference.providers_of(pattern)[0]
    buggy, _ = definition.pair(providers.load(provider))
    monkeypatch.setitem(reference.PATTERNS, pattern, replace(definition, handlers=(buggy, does_nothing)))

    assert not reference.compare(pattern, provider).confirmed
