from dataclasses import replace

import pytest

from tests.service.harness import serving
from tests.service.identity_provider import identity_provider


@pytest.fixture
def site(embedded):
    with identity_provider() as (provider, settings), serving(replace(embedded, **settings), hosted=True) as server:
        yield provider, server


def callback(browser, way):
    return browser.get(f"/login/{way}?next=/keys", follow_redirects=True).text.split('"')[1]


@pytest.mark.parametrize("way", ["oidc", "github"])
@pytest.mark.parametrize("verified", [True, False])
def test_only_a_verified_address_joins_an_existing_account(site, way, verified):
    provider, server = site
    provider.claims["email_verified"] = verified
    server.account("ada@example.com")
    browser = server.client()
    page = browser.get(callback(browser, way), follow_redirects=True)
    assert page.url.path == "/keys"
    assert ("No keys yet" not in page.text) == verified


def test_a_wrong_token_or_another_browser_signs_nobody_in(site):
    provider, server = site
    sound, browser = dict(provider.claims), server.client()
    for wrong in ({"aud": "another-client"}, {"iss": "https://other.test"}, {"nonce": "other"}, {"exp": 1}):
        provider.claims = sound | wrong
        assert browser.get(callback(browser, "oidc")).status_code == 403, wrong
    provider.claims = sound
    other = server.client()
    callback(other, "oidc")
    assert other.get(callback(browser, "oidc")).status_code == 403
    provider.signing_key = "unpublished"
    assert browser.get(callback(browser, "oidc")).status_code == 403
    assert browser.get("/keys").status_code == 303
