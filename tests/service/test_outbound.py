"""The address rules. Every name here is resolved by a fake, and every connection goes to the test's own listeners."""

import asyncio
import socket
import time
from ipaddress import ip_address

import pytest

from app.runs.outbound import AddressRefused, GuardedClient, TooSlow, Unreachable, is_public
from tests.service.harness import listening

STANDS_FOR_PUBLIC = "127.0.0.2"


def client(answers):
    async def resolve(host):
        return answers[host].pop(0)

    return GuardedClient(allows=lambda address: str(address) == STANDS_FOR_PUBLIC, resolve=resolve)


def test_which_addresses_are_public():
    private = [
        "127.0.0.1",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.1.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
    ]
    private += ["::1", "::", "fe80::1", "fd00::1", "::ffff:127.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "ff0e::1"]
    assert [address for address in private if is_public(ip_address(address))] == []
    assert is_public(ip_address("93.184.216.34")) and is_public(ip_address("2606:4700::1"))


@pytest.mark.parametrize("answer", [["127.0.0.1"], [STANDS_FOR_PUBLIC, "127.0.0.1"]])
def test_a_name_with_any_private_address_is_refused(answer):
    with listening(lambda _: (200, {}, b"")) as (url, seen), pytest.raises(AddressRefused, match="non-public IP"):
        asyncio.run(client({"app.test": [answer]}).request("GET", url.replace("127.0.0.1", "app.test")))
    assert not seen


def test_the_connection_goes_to_the_address_that_was_checked():
    answers = {"app.test": [[STANDS_FOR_PUBLIC], ["127.0.0.1"]]}
    with listening(lambda _: (200, {}, b"0123456789"), STANDS_FOR_PUBLIC) as (url, seen):
        response = asyncio.run(client(answers).request("GET", url.replace(STANDS_FOR_PUBLIC, "app.test"), max_bytes=4))
    assert response.body == b"0123"
    assert seen[0].headers["host"].startswith("app.test:")
    assert answers["app.test"] == [["127.0.0.1"]]


def test_a_redirect_is_checked_too():
    with (
        listening(lambda _: (200, {}, b"")) as (private, seen),
        listening(lambda _: (302, {"location": private}, b""), STANDS_FOR_PUBLIC) as (public, _),
    ):
        assert asyncio.run(client({}).request("POST", public)).status == 302
        with pytest.raises(AddressRefused):
            asyncio.run(client({}).request("GET", public, redirects=3))
    assert not seen


@pytest.mark.parametrize("url", ["ftp://app.test/", "app.test", "http://", "http://app.test:99999/"])
def test_only_http_urls(url):
    with pytest.raises(AddressRefused, match="must be http"):
        asyncio.run(client({}).check(url))


def test_a_slow_server_is_given_up_on():
    with (
        listening(lambda _: time.sleep(2) or (200, {}, b""), STANDS_FOR_PUBLIC) as (url, _),
        pytest.raises(Unreachable, match="No answer came"),
    ):
        asyncio.run(client({}).request("GET", url, timeout=0.1))


def test_a_server_that_was_reached_and_is_slow_is_told_from_one_that_was_not():
    async def never(host):
        await asyncio.Event().wait()

    anywhere = GuardedClient(allows=lambda address: True, resolve=never)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for host, kind in (("127.0.0.1", TooSlow), ("slow.test", Unreachable)):
            with pytest.raises(Unreachable) as failure:
                asyncio.run(anywhere.request("GET", f"http://{host}:{silent.getsockname()[1]}", timeout=1))
            assert type(failure.value) is kind
