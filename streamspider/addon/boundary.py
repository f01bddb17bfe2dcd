"""Where a project's downloader middlewares end, and ours begin."""

from scrapy import Request
from scrapy.http import Headers, Response

from streamspider.frontier.permit import Abandoned
from streamspider.middlewares import HeadersMiddleware
from streamspider.scrapy_glue.context import Component, Contexts, RequestContext

# These may come from a proxy or a ban, which the project's middlewares know how to deal with.
_DOUBTFUL_STATUSES = (403, 407, 408, 429)


class NoRobotsHere(Exception):
    """Carries a redirect or a 404 for robots.txt past a ban policy, which would blame its proxy."""

    def __init__(self, response: Response) -> None:
        super().__init__()
        self.response = response


class ProjectHeaders(HeadersMiddleware):
    """Scrapy's own middlewares have set their defaults by now, so ours replace those.

    They are taken off again afterwards, since a redirect or a retry copies the request.
    """

    def process_request(self, request: Request) -> None:
        context, defaults = self._contexts[request], Headers(self._defaults)
        for name, value in self._headers_for(context).items():
            if request.headers.get(name) in (None, defaults.get(name)):
                request.headers[name] = value
                context.added_headers += (name,)

    def process_response(self, request: Request, response: Response) -> Response:
        _take_off_headers(self._contexts[request])
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        _take_off_headers(self._contexts[request])


class Boundary(Component):
    """Keeps from the project's middlewares what is none of their business.

    They would retry a download that we dropped, or that failed by a proxy of ours. And they would
    copy our proxy into a redirect. An exception raised here passes them all by.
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
    if context.proxy:
        context.request.headers.pop("Proxy-Authorization", None)
        context.request.meta.pop("proxy", None)
    if context.proxy_failed:
        _take_off_headers(context)  # the same request may be sent again
        raise Abandoned


def _take_off_headers(context: RequestContext) -> None:
    for name in context.added_headers:
        context.request.headers.pop(name, None)
