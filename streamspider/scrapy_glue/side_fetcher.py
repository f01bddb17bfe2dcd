"""Sends a browser's and a login's requests the way that every request goes."""

from scrapy import Request
from scrapy.exceptions import IgnoreRequest

from streamspider.frontier.permit import Abandoned
from streamspider.processing.fetched import Fetched
from streamspider.processing.side_requests import NotSent, SideRequest
from streamspider.reasons import Reason
from streamspider.scrapy_glue.downloader import Downloader
from streamspider.scrapy_glue.results import describe, fault_of, fetched_from
from streamspider.transports.base import Fault, FetchError

_MOST_TRIES = 4


class SideFetcher:
    """Users' middlewares see them too, but never a login's body."""

    def __init__(self, downloader: Downloader) -> None:
        self._downloader = downloader

    async def fetch(self, request: SideRequest) -> Fetched:
        meta = {"verbatim_url": True, "dont_obey_robotstxt": not request.obeys_robots}
        sent = Request(
            request.url,
            method=request.method,
            headers=request.headers,
            body=b"" if request.is_login else request.body,
            meta=meta | {"dont_cache": bool(request.jar)},
        )
        failure = FetchError(Fault.PROTOCOL, "a middleware keeps replacing the request")
        for _ in range(_MOST_TRIES):
            try:
                result, context = await self._downloader.download_unqueued(sent, request)
            except IgnoreRequest as error:
                raise NotSent(getattr(error, "reason", Reason.IGNORED)) from None
            except Abandoned:
                raise
            except Exception as error:
                failure = FetchError(fault_of(error) or Fault.PROTOCOL, describe(error))
                if failure.fault is not Fault.STALE:
                    break
                continue
            if not isinstance(result, Request):
                return fetched_from(context, result)
            sent = result
        raise failure
