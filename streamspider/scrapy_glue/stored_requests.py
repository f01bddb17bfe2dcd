"""Scrapy requests as entries of the frontier."""

import logging

from scrapy import Request, Spider

from streamspider.frontier.entries import MAX_PRIORITY, Kind, Mode, Offer, Payload
from streamspider.frontier.lease import Lease
from streamspider.frontier.offers import make_offer, screen_request
from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.reasons import Reason
from streamspider.scrapy_glue import values
from streamspider.scrapy_glue.context import current_context
from streamspider.web.urls import resolve

logger = logging.getLogger(__name__)

# Requests that are not for the web queue under this origin. Nothing is ever sent to it.
NO_SITE = "http://no-site.invalid"
# For the requests that we make: redirects, retries, cookies and scope are the frontier's business.
FRONTIER_META = {
    "verbatim_url": True,
    "dont_redirect": True,
    "dont_retry": True,
    "dont_merge_cookies": True,
    "handle_httpstatus_all": True,
    "allow_offsite": True,
}


def queue_url(request: Request) -> str:
    """The URL whose site and rule the request counts under."""
    return resolve(request.url) or f"{NO_SITE}/"


def request_offer(
    versioned: VersionedRules,
    spider: Spider,
    request: Request,
    key: bytes,
    depth: int,
    run: int = 0,
) -> Offer | Reason:
    """The offer for a whole request, which `key` tells from others.

    One that cannot be stored gives `Reason.ERROR`, and fails the request that it came from.
    """
    url = queue_url(request)
    if isinstance(rule := screen_request(versioned.rules, url, depth), Reason):
        return rule
    try:
        payload = Payload(request=values.pack(request, spider), run=run)
    except values.Unstorable as error:
        problem = f"Cannot queue <{request.method} {url}>: {error}."  # `url` has no password
        logger.error("%s", problem)
        if parent := current_context():
            parent.problem = problem
        return Reason.ERROR
    return make_offer(
        versioned,
        url,
        rule,
        depth,
        kind=Kind.REQUEST,
        payload=payload,
        key=key,
        priority=max(-MAX_PRIORITY, min(rule.policy.priority + request.priority, MAX_PRIORITY)),
        mode=Mode.UNCAPPED,
    )


def stored_request(lease: Lease, spider: Spider) -> Request | None:
    """None for a plain URL. Raises `Unstorable` if this worker's code does not fit the request."""
    return values.unpack(lease.payload.request, spider) if lease.payload.request else None
