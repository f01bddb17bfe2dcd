"""From Scrapy's responses and exceptions to what processing takes."""

from asyncio import CancelledError
from collections.abc import Callable
from http.client import responses

from scrapy import exceptions
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from twisted.internet.error import ConnectError

from streamspider.frontier.entries import Health
from streamspider.frontier.permit import Abandoned
from streamspider.processing.fetched import Fetched
from streamspider.processing.messages import Message
from streamspider.processing.processor import Processor
from streamspider.reasons import Reason
from streamspider.scrapy_glue.context import LeasedContext, RequestContext
from streamspider.scrapy_glue.internals import replace_body
from streamspider.transports.base import Fault, FetchError
from streamspider.web.http import Reply

_FAULTS = {
    exceptions.CannotResolveHostError: Fault.DNS,
    exceptions.DownloadConnectionRefusedError: Fault.CONNECT,
    exceptions.DownloadTimeoutError: Fault.TIMEOUT,
    exceptions.DownloadFailedError: Fault.CUT_OFF,
    exceptions.ResponseDataLossError: Fault.PROTOCOL,
    ConnectError: Fault.CONNECT,
    ConnectionError: Fault.CONNECT,
}
# By name, as importing them would load Twisted's and aiohttp's clients.
_TUNNEL_ERRORS = ("TunnelError", "ClientHttpProxyError")


class Refused(IgnoreRequest):
    """A middleware turned the request down, for a reason that has a name."""

    def __init__(self, reason: Reason, message: str = "") -> None:
        super().__init__(message or reason.meaning)
        self.reason = reason


def reply_from(response: Response) -> Reply:
    """For a response that our transport did not get, such as one from Scrapy's cache."""
    sent = response.request.headers if response.request else {}
    return Reply(
        status=response.status,
        reason=responses.get(response.status, "").encode(),
        headers=dict.copy(response.headers),
        body=response.body,
        skipped=False,
        address=str(response.ip_address) if response.ip_address else None,
        http_version=response.protocol or "HTTP/1.1",
        request_headers=[(name, value) for name, values in dict.items(sent) for value in values],
    )


def describe(error: BaseException) -> str:
    return str(error) or type(error).__name__


def fault_of(error: BaseException) -> Fault | None:
    """Classify an error of our transports or of Scrapy's handlers. None if it is of neither."""
    for each in (error, error.__cause__):
        if isinstance(each, FetchError):
            return each.fault
    if type(error.__cause__ or error).__name__ in _TUNNEL_ERRORS:
        return Fault.TUNNEL
    return next((fault for kind, fault in _FAULTS.items() if isinstance(error, kind)), None)


async def process(
    processor: Processor, context: LeasedContext, result: Response | BaseException
) -> Message | None:
    """Have the lease's handler give it its outcome. Returns the message, if there is one."""
    lease, release = context.lease, context.permit.released
    handler, health = processor.handler_for(lease), release.health if release else Health.UNSENT
    try:
        with lease:
            if lease.refusal:
                return await handler.reject(lease, lease.refusal)
            if isinstance(result, Response):
                fetched = fetched_from(context, result)
                fetched.health, fetched.on_body = health, _body_setter(result, context.reply)
                return await handler.read(lease, fetched)
            if isinstance(result, IgnoreRequest):
                return await handler.reject(lease, getattr(result, "reason", Reason.IGNORED))
            if (fault := fault_of(result)) in (Fault.STALE, Fault.LOCAL):
                lease.hand_back()  # neither the site's fault nor the URL's
            else:
                await handler.read_error(lease, fault, describe(result), health)
    except Abandoned:
        lease.hand_back()
    except (KeyboardInterrupt, SystemExit, GeneratorExit, CancelledError, Exception):
        raise
    except BaseException as panic:
        # A native parser's panic would get past Scrapy, and the request would never end.
        raise RuntimeError(f"parser failure: {panic!r}") from panic
    return None


def fetched_from(context: RequestContext, response: Response) -> Fetched:
    headers, sent = dict.copy(response.headers), dict.copy(context.request.headers)
    return context.fetched(response.status, headers, response.body, sent)


def _body_setter(response: Response, reply: Reply | None) -> Callable[[bytes], None]:
    if reply and reply.body is not response.body:
        reply = None  # a middleware has changed the response

    def set_body(body: bytes) -> None:
        replace_body(response, body)
        if reply:
            reply.body = body

    return set_body


def must_go_back(context: LeasedContext, result: object) -> bool:
    """Whether the download says nothing of the URL, so that the spider is not to hear of it."""
    return context.proxy_failed or isinstance(getattr(result, "value", result), Abandoned)
