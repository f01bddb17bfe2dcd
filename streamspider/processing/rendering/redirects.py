"""Whether a rendered page was only the way to another."""

import re

from streamspider.frontier.lease import Lease
from streamspider.frontier.offers import screen
from streamspider.processing.fetched import Fetched
from streamspider.processing.rendering.renderer import Renderer
from streamspider.processing.side_requests import Initiator
from streamspider.reasons import Reason
from streamspider.transports.browser.model import Rendering
from streamspider.web.html.document import Document
from streamspider.web.media import is_binary_url
from streamspider.web.stand_ins import stand_in_target
from streamspider.web.urls import canonical, host_of, resolve_route, without_route

_LONGEST_FAREWELL = 200  # characters of a page that only says where it is about to go
_QUERY = re.compile(r"\?[^#]*")


async def redirect_of(
    lease: Lease, initiator: Initiator, rendering: Rendering, document: Document, renderer: Renderer
) -> str:
    """Where a script has sent the browser; empty if the page is to be published."""
    if not (url := resolve_route(rendering.departure or rendering.location)):
        return ""
    url = lease.rules.page_url(url)
    if rendering.departure:
        is_left = rendering.left_at_once or len(document.text) <= _LONGEST_FAREWELL
        return url if is_left and not is_binary_url(url) else ""
    if _QUERY.sub("", canonical(url)) == _QUERY.sub("", canonical(lease.url)):
        return ""
    # A router has changed the address. The page is here, so it is given up only for sure.
    if isinstance(screen(lease.rules, url, lease.entry.depth), Reason):
        return url if stand_in_target(lease.url, url) else ""
    is_route = without_route(url) == without_route(lease.url)
    return url if is_route or await renderer.is_served(initiator, url) else ""


def script_cookies(
    lease: Lease, fetched: Fetched, rendering: Rendering, target: str
) -> list[bytes]:
    """A gate sets a cookie by script, and sends the browser on. The redirect is to carry it."""
    if host_of(target) != host_of(lease.url):
        return []
    kept = {cookie[0] for cookie in fetched.jar.cookies} if fetched.jar else ()
    pairs = (pair for pair in rendering.cookies if pair.partition("=")[0] not in kept)
    return [f"{pair}; Path=/".encode(errors="replace") for pair in pairs]
