import asyncio
import socket

import pytest

from streamspider.errors import InputError
from streamspider.transports.base import Fault, FetchError
from streamspider.transports.dns import Resolver
from tests.transports.harness import until


async def test_a_name_is_asked_once_however_many_want_it(net, dns):
    dns.records["a.test"] = ["::1", "127.0.0.1"]
    resolve = net.client.resolver.resolve
    impatient, *others = [asyncio.create_task(resolve("a.test")) for _ in range(20)]
    await asyncio.sleep(0)
    impatient.cancel()
    assert {*await asyncio.gather(*others), await resolve("a.test")} == {("127.0.0.1", "::1")}
    assert sorted(dns.queries) == [("a.test", "A"), ("a.test", "AAAA")]


async def test_a_missing_name_is_remembered(net, dns):
    for _ in range(3):
        error = await net.failure("http://nowhere.test/")
        assert (error.fault, error.sent) == (Fault.DNS, False)
    assert dns.queries.count(("nowhere.test", "A")) == 1


async def test_answers_expire(net, dns):
    resolver = Resolver([dns.address], min_ttl=0.05, negative_ttl=0.05)
    dns.ttl = 0
    with pytest.raises(FetchError):
        await resolver.resolve("a.test")
    for address in ("127.0.0.1", "127.0.0.2"):
        dns.records["a.test"] = address
        await asyncio.sleep(0.1)
        assert await resolver.resolve("a.test") == (address,)
    await resolver.close()


async def test_the_cache_is_bounded(net, dns):
    resolver = Resolver([dns.address], cache_size=2)
    dns.records["*.test"] = "127.0.0.1"
    await resolver.resolve("a.test")
    await asyncio.gather(*(resolver.resolve(f"{name}.test") for name in "bcdef"))
    await resolver.resolve("a.test")
    assert dns.queries.count(("a.test", "A")) == 2
    await resolver.close()


@pytest.mark.slow
async def test_a_thousand_unanswered_names_do_not_hold_up_a_live_one(net, dns):
    server = await net.serve()
    dns.records["live.test"] = "127.0.0.1"
    dns.silent.add("*.dead.test")
    dead = [asyncio.create_task(net.failure(f"http://{n}.dead.test/")) for n in range(1000)]
    await until(lambda: dns.queries)
    assert (await net.fetch(f"http://live.test:{server.port}/")).status == 200
    assert not any(task.done() for task in dead)
    await net.client.close()
    await asyncio.gather(*dead)


async def test_a_silent_nameserver_or_impossible_name_is_a_dns_fault(net, dns):
    dns.silent.add("slow.test")
    for host in ("slow.test", "a" * 70 + ".test", "a..test"):
        assert (await net.failure(f"http://{host}/", timeout=0.2)).fault is Fault.DNS


async def test_the_next_address_is_tried_when_one_refuses(net, dns):
    server = await net.serve()
    dns.records["a.test"] = ["127.0.0.2", "127.0.0.1"]
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.2", server.port))
        assert (await net.fetch(f"http://a.test:{server.port}/")).address == "127.0.0.1"


async def test_an_ipv6_answer_is_connected_to(net, dns):
    # The mapped form takes the IPv6 path even where the loopback interface has no ::1.
    server = await net.serve()
    dns.records["six.test"] = "::ffff:7f00:1"
    assert (await net.fetch(f"http://six.test:{server.port}/")).address == "::ffff:127.0.0.1"


@pytest.mark.parametrize("entry", ["dns.test", "127.0.0.1:x", "127.0.0.1:99999", ""])
def test_a_bad_nameserver_is_named_at_once(entry):
    with pytest.raises(InputError, match="is not a DNS server"):
        Resolver([entry])


async def test_a_silent_first_address_gives_way_to_the_next(net, dns):
    server = await net.serve()
    # Once its backlog is full, a listener ignores further connections.
    with (
        socket.create_server(("127.0.0.2", server.port), backlog=0) as full,
        socket.create_connection(full.getsockname()),
    ):
        dns.records["two.test"] = ["127.0.0.2", "127.0.0.1"]
        assert (await net.fetch(f"http://two.test:{server.port}/")).address == "127.0.0.1"
