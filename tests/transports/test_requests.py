import pytest

from streamspider.transports.base import Fault
from tests.transports.harness import answer


async def test_the_target_is_sent_as_written(net):
    server = await net.serve()
    as_written = ["/i.php?/board/7/", "/j?flag", "/k?z=1&a=2", "/m/A%252FB", "/a/../%2f?", "//x|y"]
    mended = {"": "/", "?q#part": "/?q", "/a b\r\nX: \0新": "/a%20b%0D%0AX:%20%00%E6%96%B0"}
    for given, sent in ({target: target for target in as_written} | mended).items():
        await net.fetch(f"http://user:secret@{server.address}{given}")
        assert server.requests[-1].startswith(
            f"GET {sent} HTTP/1.1\r\nHost: {server.address}\r\n".encode()
        )


async def test_given_headers_replace_the_defaults_and_proxy_credentials_stay_home(net):
    server = await net.serve()
    headers = [(b"host", b"a.test"), (b"accept-encoding", b"identity")]
    reply = await net.fetch(server.url, headers=[*headers, (b"proxy-authorization", b"secret")])
    assert server.requests == [
        b"GET / HTTP/1.1\r\nhost: a.test\r\naccept-encoding: identity\r\n\r\n"
    ]
    assert reply.request_headers == headers


async def test_a_body_is_sent_with_its_length(net):
    async def echo(reader, writer):
        writer.write(answer(await reader.readexactly(3)))

    server = await net.serve(echo)
    assert (await net.fetch(server.url, method="POST", body=b"q=1")).body == b"q=1"
    assert b"\r\nContent-Length: 3\r\n" in server.requests[0]


async def test_a_request_that_could_break_its_lines_is_refused(net):
    server = await net.serve()
    headers = [(b"A", b"1\r\nB: 2"), (b"A", b"\n"), (b"A", b"\0"), (b"A\r\nB", b""), (b"", b"")]
    for options in [{"method": "GET /\r\n"}, *({"headers": [header]} for header in headers)]:
        error = await net.failure(server.url, **options)
        assert (error.fault, error.sent) == (Fault.PROTOCOL, False)
    for url in (f"ftp://{server.address}/", "http://", "http://[x/", "http://a.test:99999/"):
        assert (await net.failure(url)).fault is Fault.PROTOCOL
    assert server.connections == 0


async def test_nothing_is_sent_when_before_send_raises(net):
    def too_late():
        raise TimeoutError("permit expired")

    server = await net.serve()
    for _ in ("new connection", "reused connection"):
        with pytest.raises(TimeoutError, match="permit expired"):
            await net.fetch(server.url + "late", before_send=too_late)
        await net.fetch(server.url)
    assert [request.split()[1] for request in server.requests] == [b"/", b"/"]
