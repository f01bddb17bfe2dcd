"""Requests to one server, and what its refusals mean."""

import io
import os
import ssl
from typing import Any

import aiohttp
import orjson

from streamspider.errors import ServerError
from streamspider.outputs.opensearch.url import IndexUrl

_TIMEOUT = aiohttp.ClientTimeout(total=60, connect=10)
_LONGEST_REASON = 300
_ADVICE = {
    401: "Check the user and the password, or the api_key, in OPENSEARCH_URL",
    403: "Check that its user may create, read and write the index",
}


class Refusal(ServerError):
    """A request, or one action of a bulk request, that failed. `status` is 0 for no answer."""

    def __init__(self, cause: str, status: int = 0, kind: str = "") -> None:
        super().__init__(cause)
        self.status, self.kind = status, kind

    @classmethod
    def of(cls, status: int, error: object) -> "Refusal":
        """From the `error` of an answer, which may be text or be missing."""
        details = error if isinstance(error, dict) else {"reason": error}
        kind, cause = str(details.get("type") or ""), details.get("caused_by")
        reasons = details.get("reason"), cause.get("reason") if isinstance(cause, dict) else None
        said = " ".join(": ".join(map(str, filter(None, (kind, *reasons)))).split())
        said = said[:_LONGEST_REASON].rstrip(".;")
        text = f"{said} ({status})" if said and status else said or f"it answers {status}"
        if status in _ADVICE and kind != "cluster_block_exception":
            text += f". {_ADVICE[status]}"
        return cls(text, status, kind)

    @property
    def is_busy(self) -> bool:
        """Whether the server only asks for patience. A block for a full disk has 429 too."""
        return self.status == 429 and self.kind != "cluster_block_exception"

    @property
    def is_of_the_document(self) -> bool:
        """For an action: whether it would fail again, however long it waited."""
        return self.status == 400 and self.kind != "index_closed_exception"


class Client:
    """It follows no redirect and uses no proxy, so the login goes only where the URL says."""

    def __init__(self, url: IndexUrl) -> None:
        self._server = url.server
        connector = aiohttp.TCPConnector(ssl=url.tls or True, resolver=aiohttp.ThreadedResolver())
        self._session = aiohttp.ClientSession(
            connector=connector, headers=url.headers, timeout=_TIMEOUT
        )

    async def close(self) -> None:
        await self._session.close()

    async def call(self, method: str, path: str, body: bytes | dict[str, Any] | None = None) -> Any:
        """The answer's JSON. A body of bytes is JSON lines. Raises Refusal."""
        media_type = "application/x-ndjson" if isinstance(body, bytes) else "application/json"
        try:
            async with self._session.request(
                method,
                f"{self._server}/{path}",
                data=_stream(body),
                headers={"Content-Type": media_type},
                allow_redirects=False,
            ) as response:
                status, content = response.status, await response.read()
        except (aiohttp.ClientError, OSError) as error:
            raise Refusal(self._cause(error)) from None
        try:
            answer = orjson.loads(content)
        except orjson.JSONDecodeError:
            answer = None
        if not 200 <= status < 300:
            raise Refusal.of(status, answer.get("error") if isinstance(answer, dict) else None)
        return answer

    def _cause(self, error: Exception) -> str:
        """Not the error's own text, which may quote the request's headers."""
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            why = getattr(error.certificate_error, "verify_message", "it is not valid")
            return (
                f"its certificate is not trusted ({why.rstrip('.')}). For a private authority, "
                "add ?cacertfile=FILE to OPENSEARCH_URL"
            )
        if isinstance(error, aiohttp.ClientSSLError | ssl.SSLError):
            return "TLS failed. Check whether OPENSEARCH_URL should start with http://"
        if isinstance(error, aiohttp.ClientConnectorDNSError):
            return "its host name is not known"
        if isinstance(error, TimeoutError):
            return "it does not answer in time"
        if isinstance(error, aiohttp.ClientConnectorError):
            return os.strerror(error.errno).lower() if error.errno else "it cannot be reached"
        is_plain = self._server.startswith("http:")
        hint = ". If it uses TLS, start OPENSEARCH_URL with https://" if is_plain else ""
        return f"it closed the connection{hint}"


def _stream(body: bytes | dict[str, Any] | None) -> io.BytesIO | None:
    """aiohttp warns of large bodies that are given as bytes."""
    if body is None:
        return None
    return io.BytesIO(body if isinstance(body, bytes) else orjson.dumps(body))
