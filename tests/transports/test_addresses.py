from ipaddress import ip_address

import pytest

from streamspider.transports.addresses import non_public_address
from streamspider.transports.base import Fault


@pytest.mark.parametrize(
    "text",
    [
        "127.0.0.1",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.1.1",
        "100.64.0.1",
        "0.0.0.0",
        "0.1.2.3",
        "224.0.0.1",
        "240.0.0.1",
        "255.255.255.255",
        "198.18.0.1",
        "192.0.0.192",
        "::",
        "::1",
        "fe80::1",
        "fc00::1",
        "fec0::1",
        "ff0e::1",
        "::7f00:1",
        "64:ff9b:1::1",
        "2001::1",
        "2001:db8::1",
    ],
)
def test_an_address_off_the_public_internet_is_recognised(text):
    assert non_public_address(text) == ip_address(text)


@pytest.mark.parametrize("text", ["::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"])
def test_a_wrapped_address_is_unwrapped(text):
    assert non_public_address(text) == ip_address("10.0.0.1")


@pytest.mark.parametrize("text", ["1.2.3.4", "2400::1", "::ffff:1.2.3.4", "64:ff9b::102:304"])
def test_a_public_address_needs_no_permission(text):
    assert non_public_address(text) is None


async def test_loopback_is_refused_in_every_spelling(net):
    server = await net.serve()
    net.dns.records["inside.test"] = "127.0.0.1"
    for host in ("127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "inside.test"):
        error = await net.failure(f"http://{host}:{server.port}/", may_connect=None)
        assert (error.fault, error.sent) == (Fault.PRIVATE, False)
    assert server.connections == 0


async def test_a_pooled_connection_is_checked_again(net):
    server = await net.serve()
    await net.fetch(server.url)
    assert (await net.failure(server.url, may_connect=lambda _: False)).fault is Fault.PRIVATE
    assert len(server.requests) == 1


async def test_behind_a_proxy_the_target_is_checked_and_the_proxy_trusted(net):
    proxy, site = await net.serve(), await net.serve()
    options = {"proxy": proxy.address, "may_connect": None}
    for host in ("127.0.0.1", "2130706433", "localhost", "a.LOCALHOST."):
        assert (await net.failure(f"http://{host}:{site.port}/", **options)).fault is Fault.PRIVATE
    assert proxy.connections == 0
    assert (await net.fetch("http://a.test/", **options)).status == 200
    assert net.dns.queries == []
