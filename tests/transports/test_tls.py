import asyncio
import random
import socket
import ssl
from contextlib import suppress
from datetime import datetime

import pytest
import trustme

from streamspider.transports.base import Fault
from tests.support.tls import Authority
from tests.transports.harness import answer, then_close


async def test_a_large_body_arrives_on_a_reused_connection(net, authority):
    body = random.Random(1).randbytes(700_000)
    server = await net.serve(answer(body), tls=authority.server_context("127.0.0.1"))
    for _ in range(2):
        assert (await net.fetch(server.url)).body == body
    assert server.connections == 1


async def test_a_body_may_end_with_the_session_but_not_short_of_its_length(net, authority):
    answers = then_close(b"HTTP/1.0 200 OK\r\n\r\nok"), then_close(answer()[:-1])
    server = await net.serve(*answers, tls=authority.server_context("127.0.0.1"))
    assert (await net.fetch(server.url)).body == b"ok"
    assert (await net.failure(server.url)).fault is Fault.CUT_OFF


async def test_a_bad_certificate_is_refused_unless_verification_is_off(net, authority, tmp_path):
    for context, reason in (
        (Authority(tmp_path).server_context("127.0.0.1"), "issuer"),
        (authority.server_context("other.test"), "mismatch"),
        (authority.server_context("127.0.0.1", not_after=datetime(2020, 1, 1)), "expired"),
    ):
        server = await net.serve(tls=context)
        assert (await net.fetch(server.url, verify_tls=False)).status == 200
        error = await net.failure(server.url)
        assert (error.fault, error.sent, len(server.requests)) == (Fault.TLS, False, 1)
        assert reason in str(error)


async def test_odd_host_names_are_verified_as_browsers_do(net, authority):
    net.dns.records["*.test"] = "127.0.0.1"
    context = authority.server_context("*.site.test")
    indicated = []
    context.sni_callback = lambda _, name, __: indicated.append(name)
    port = (await net.serve(tls=context)).port
    hosts = ["my_blog.site.test", "ab--c.site.test", "xn--fsqu00a.site.test"]
    for host in [*hosts, "dot.site.test.", "例子.site.test"]:
        assert (await net.fetch(f"https://{host}:{port}/")).status == 200
    assert indicated == [*hosts, "dot.site.test"]
    for host in ("my_blog.test", "a_b.c.site.test"):
        assert (await net.failure(f"https://{host}:{port}/")).fault is Fault.TLS


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
async def test_an_old_protocol_needs_legacy_tls(net, authority):
    context = authority.server_context("127.0.0.1")
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1
    context.set_ciphers("ALL:@SECLEVEL=0")

    def serve_twice():
        # An asyncio server would hang up without sending its alert.
        for _ in range(2):
            with suppress(ssl.SSLError), context.wrap_socket(listener.accept()[0], True) as session:
                session.recv(4096)
                session.sendall(answer())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        server = asyncio.create_task(asyncio.to_thread(serve_twice))
        url = f"https://127.0.0.1:{listener.getsockname()[1]}/"
        assert (await net.failure(url)).fault is Fault.TLS
        assert (await net.fetch(url, legacy_tls=True)).status == 200
        await server


async def test_a_server_with_only_rsa_key_exchange_is_reached(net, authority):
    context = authority.server_context("127.0.0.1", key_type=trustme.KeyType.RSA)
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("DHE-RSA-AES128-SHA:AES128-SHA")
    assert (await net.fetch((await net.serve(tls=context)).url)).status == 200


async def test_a_handshake_that_never_ends_is_a_connect_fault(net):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        error = await net.failure(f"https://127.0.0.1:{listener.getsockname()[1]}/", timeout=0.2)
    assert (error.fault, error.sent) == (Fault.CONNECT, False)
