"""What a crawl file adds to another project's requests. Without one, this does nothing."""

import random
from typing import Self
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from streamspider.foreign.stored_requests import queue_url
from streamspider.scheduler import Scheduler
from streamspider.worker.fetching import policy_headers
from streamspider.worker.unqueued import rule_outside_queue


class CrawlFileMiddleware:
    """Sets a pattern's `headers`, `user_agents` and `proxies` where the project has set none.

    They are taken off again afterwards, since a redirect or a retry copies the request.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._defaults = Request(
            "data:,", headers=crawler.settings["DEFAULT_REQUEST_HEADERS"]
        ).headers
        self._defaults["User-Agent"] = crawler.settings["USER_AGENT"]
        self._added: WeakKeyDictionary[Request, tuple[list[str], bool]] = WeakKeyDictionary()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        scheduler = Scheduler.of(self._crawler)
        task = scheduler.tasks.get(request)
        rule = task.rule if task else rule_outside_queue(scheduler.worker, queue_url(request))
        headers = dict(policy_headers(task) if task else rule.policy.headers)
        if rule.policy.user_agents:
            headers.setdefault("User-Agent", random.choice(rule.policy.user_agents))
        names = [n for n in headers if request.headers.get(n) in (None, self._defaults.get(n))]
        request.headers.update({name: headers[name] for name in names})
        if proxied := bool(rule.policy.proxies and not request.meta.get("proxy")):
            request.meta["proxy"] = random.choice(rule.policy.proxies)
        self._added[request] = names, proxied

    def process_response(self, request: Request, response: Response) -> Response:
        self._take_off(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._take_off(request)

    def _take_off(self, request: Request) -> None:
        names, proxied = self._added.pop(request, ([], False))
        for name in [*names, "Proxy-Authorization"] if proxied else names:
            request.headers.pop(name, None)
        for key in ("proxy", "_auth_proxy") if proxied else ():
            request.meta.pop(key, None)
