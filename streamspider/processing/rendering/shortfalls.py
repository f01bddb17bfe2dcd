"""What becomes of a rendered page that has had to go without something."""

import logging
from dataclasses import dataclass, field

from streamspider.frontier.lease import Lease
from streamspider.processing.changes import has_shrunk
from streamspider.processing.notices import Notices
from streamspider.processing.rendering.renderer import Rendered
from streamspider.web.html.document import Document
from streamspider.web.html.shells import is_shell
from streamspider.web.stand_ins import stand_in_page
from streamspider.web.traps.shapes import without_tokens

_MOST_BROKEN = 1000


@dataclass
class Shortfalls:
    """A page is retried for a request that failed, unless that has failed another page for good."""

    _notices: Notices
    _broken: dict[str, None] = field(default_factory=dict)

    def judge(self, lease: Lease, rendered: Rendered, document: Document, leaves: bool) -> str:
        """Why the page, or its redirect if it `leaves`, is not to be believed. Empty if it is."""
        rendering, resources, policy = rendered.rendering, rendered.resources, lease.rule.policy
        for url in resources.answered:
            self._broken.pop(without_tokens(url), None)
        is_bare = not leaves and is_shell(document)
        # Another site's script is mostly an ornament.
        vital = {
            without_tokens(url): why
            for url, why in resources.failures.items()
            if is_bare or resources.is_near(url)
        }
        cause = next(iter((vital or resources.failures).values()), "")
        if lease.entry.attempts < policy.retries and vital.keys() - self._broken.keys():
            return cause
        if leaves:  # perhaps for an error page
            return cause if vital and lease.may_be_held else ""
        if not rendering.has_settled:
            cause = cause or "it does not settle within `render_timeout`"
        why = cause or resources.refusal or (resources.error if is_bare else "")
        if not cause and stand_in_page(document):
            return ""  # the site says what has become of it
        if not rendering.has_awaited:
            return f"it never holds {policy.wait_for} (see wait_for). {why}".rstrip()
        if cause and not document.text:
            return cause
        if (why or is_bare) and lease.may_be_held and has_shrunk(lease, document):
            return why or "it has stayed an empty shell"
        self._broken |= dict.fromkeys(vital)
        while len(self._broken) > _MOST_BROKEN:
            del self._broken[next(iter(self._broken))]
        if is_bare:
            text = "%s is still an empty shell in the browser. %s"
            self._notices.tell("empty rendered", lease.url, logging.WARNING, text, lease.url, why)
        elif why:
            text = "%s may lack content. %s"
            self._notices.tell("part rendered", why, logging.INFO, text, lease.url, why)
        return ""
