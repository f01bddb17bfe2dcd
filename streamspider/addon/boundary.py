"""Where a project's downloader middlewares end, and ours begin."""

from scrapy import Request
from scrapy.http import Response

from streamspider.frontier.permit import Abandoned
from streamspider.scrapy_glue.context import Component, Contexts, RequestContext

# These may come from a proxy or a ban, which the project's middlewares know how to deal with.
_DOUBTFUL_STATUSES = (403, 407, 408, 429)


class NoRobotsHere(Exception):
    """Carries a redirect or a 404 for robots.txt past a ban policy, which would blame its proxy."""

    def __init__(self, response: Response) -> None:
        super().__init__()
        self.response = response


class Boundary(Component):
    """Keeps from the project's middlewares what is none of their business.

    They would retry a download that we dropped, or that failed by a proxy of ours. And they would
    copy our headers and proxy into a redirect. An exception raised here passes them all by.
    """

    def worker_opened(self, contexts: Contexts) -> None:
        self._contexts = contexts

    def process_response(self, request: Request, response: Response) -> Response:
        context, status = self._contexts[request], response.status
        _leave(context)
        is_robots = context.lease and context.lease.is_robots and context.ended
        if is_robots and 300 <= status < 500 and status not in _DOUBTFUL_STATUSES:
            raise NoRobotsHere(response)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        _leave(self._contexts[request])
        if isinstance(exception, Abandoned):
            raise exception


def _leave(context: RequestContext) -> None:
    request, added = context.request, context.added_headers
    for name in (*added, "Proxy-Authorization") if context.proxy else added:
        request.headers.pop(name, None)
    if context.proxy:
        request.meta.pop("proxy", None)
    if context.lease and context.proxy_failed:
        raise Abandoned
