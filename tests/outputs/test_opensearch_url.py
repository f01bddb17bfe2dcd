"""A wrong OPENSEARCH_URL, or a server that cannot be used, gets one message with no secret."""

import asyncio
import ssl

import pytest

from streamspider.errors import InputError, ServerError
from streamspider.outputs.opensearch.url import parse_url
from streamspider.servers.deployment import Deployment
from tests.outputs.writing import writing
from tests.support.servers import HOST, free_port
from tests.support.servers.loopback import write_certificates
from tests.support.site import Answer


def refusal(folder, url, kind=ServerError):
    async def run():
        async with writing(folder, ["opensearch"], opensearch_url=url):
            pass

    with pytest.raises(kind) as caught:
        asyncio.run(run())
    assert "secret" not in str(caught.value)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("url", "words"),
    [
        (None, "needs OPENSEARCH_URL"),
        ("host.test:9200/pages", "not valid"),
        ("http://me:secret/x@host.test/pages", "not valid"),
        ("http://me:secret#x@host.test/pages", "not valid"),
        ("http://me:secret/pages", "not valid"),
        ("http://host.test/pages?secret", "not valid"),
        ("http://me:secret@host.test:9200/", "must end in the index's name"),
        ("http://host.test/Pages", "lower case"),
        ("http://host.test/_all", "lower case"),
        ("http://host.test/a*", "lower case"),
        ("http://host.test/a%2Fb", "lower case"),
        (f"http://host.test/{'a' * 250}", "over 240 bytes"),
        ("http://host.test/pages?secret=1", "unknown option"),
        ("http://me@host.test/pages?api_key=secret", "one of them"),
        ("http://host.test/pages?api_key=secret%0D%0A", "not valid"),
        ("http://host.test/pages?cacertfile=ca.pem", "must start with https://"),
        ("https://host.test/pages?cacertfile=/missing.pem", "cannot be read (/missing.pem)"),
    ],
)
def test_a_wrong_url_is_refused(url, words):
    with pytest.raises(InputError) as caught:
        parse_url(url)
    assert words in str(caught.value)
    assert "secret" not in str(caught.value)


def test_what_may_be_logged_has_no_secret():
    url = "https://me:secret@host.test/search/%E6%96%87/"
    deployment = Deployment.read({"OPENSEARCH_URL": url}.get)
    destination = deployment.destination("news", "w1")
    parsed = parse_url(destination.opensearch_url)
    assert str(parsed) == "https://host.test/search/文"
    assert "secret" not in repr((deployment, destination, parsed))
    assert parsed.headers["Authorization"] not in repr(parsed)


def test_a_server_that_is_not_there_is_named(tmp_path):
    address = f"{HOST}:{free_port()}/pages"
    assert refusal(tmp_path, f"http://me:secret@{address}") == (
        f"Pages cannot be sent to http://{address}: connection refused."
    )


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Answer("Unauthorized", 401), "401. Check the user and the password"),
        (Answer("", 403), "may create, read and write"),
        (Answer("<p>Welcome"), "does not answer as OpenSearch does"),
        (Answer("{}"), "does not answer as OpenSearch does"),
        (Answer(status=302, headers={"Location": "/login"}), "it answers 302"),
        (lambda hit: hit.wire.sendall(b"SSH-2.0\r\n\r\n"), "closed the connection"),
    ],
)
def test_a_server_that_will_not_do_is_refused(tmp_path, site, answer, words):
    site.fallback = answer
    assert words in refusal(tmp_path, site.url("/pages?api_key=secret"))
    assert "/login" not in site.requests


def test_faults_of_tls_say_what_to_change(tmp_path, new_site):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority, certificate = write_certificates(tmp_path)
    context.load_cert_chain(certificate)
    secure, misnamed = new_site(HOST, tls=context), new_site(tls=context)
    assert "?cacertfile=FILE" in refusal(tmp_path, secure.url("/pages"))
    assert "mismatch" in refusal(tmp_path, misnamed.url(f"/pages?cacertfile={authority}"))
    assert "with https://" in refusal(tmp_path, f"http://{HOST}:{secure.port}/pages")
    assert secure.hits == misnamed.hits == []
