"""Why a URL is where it is. One list feeds the log, the stats, `why` and the dashboard."""

from enum import IntEnum
from typing import Literal, Self

State = Literal["queued", "fetching", "done", "failed", "rejected", "unknown"]


class Reason(IntEnum):
    """The numbers are stored in Redis, and their range gives the state: never renumber them."""

    meaning: str

    def __new__(cls, code: int, meaning: str = "") -> Self:
        reason = int.__new__(cls, code)
        reason._value_ = code
        reason.meaning = meaning
        return reason

    QUEUED = 1, "waiting for its turn"
    DOUBTFUL = 2, "waiting for its turn, and set aside if URLs of its shape bring nothing"
    RETRY = 3, "waiting to be tried again"
    SCHEDULED = 4, "waiting for its time"

    FETCHED = 10, "fetched and published"
    UNCHANGED = 11, "fetched, and the same as last time"
    UNPUBLISHED = 12, "fetched for its links; `publish`, `under` or `events` holds the message back"
    NOINDEX = 13, "fetched for its links; the page says noindex (see `robots_meta`)"
    IRRELEVANT = 14, "fetched for its links; its relevance is under the threshold"
    REDIRECTED = 15, "redirects to another URL"
    SITEMAP = 16, "read as a sitemap or feed"
    DROPPED = 17, "fetched, and dropped by a spider middleware or an item pipeline"
    GONE = 18, "was a page, and no longer exists"
    SOFT_404 = 19, "answers with a page that says there is no such page (see `soft_errors`)"
    LOGIN = 20, "answers with a login page in place of its own (see `soft_errors`)"
    OPTED_OUT = 21, "fetched for its links; its site opts it out of the crawl's `purpose`"

    WHITELIST = 30, "not allowed by the patterns"
    ROBOTS = 31, "disallowed by robots.txt"
    BINARY = 32, "not an HTML page, nor one of `types`"
    DEPTH = 33, "deeper than `max_depth`"
    TRAP = 34, "part of a spider trap (see `traps`)"
    CAP = 35, "its domain has `max_queued` URLs waiting; it is found again when there is room"
    MEMORY = 36, "Redis is nearly full; it is found again when there is room"
    OFF_TOPIC = 37, "given up by the strategy"
    NOFOLLOW = 38, "linked from a page that says nofollow (see `robots_meta`)"
    PRIVATE = 39, "leads to a private address that is not in `allow_networks`"
    TOO_LONG = 40, "longer than a URL may be"
    NOT_HTTP = 41, "not a valid http or https URL"
    TOO_MANY_LINKS = 42, "past the most links that one page may give"
    IGNORED = 43, "ignored by a downloader middleware"
    ACTION = 44, "a link that would change something, such as logging out (see `actions`)"
    ALWAYS_NOINDEX = 45, "URLs of its shape say noindex and lead nowhere new (see `traps`)"
    SAME_PAGE = (
        46,
        "differs from another URL in a parameter that changes nothing (see `keep_params`)",
    )
    OUTSIDE = 47, "not below a path of `under`"

    HTTP_ERROR = 60, "the server answered with an error"
    CONNECT = 61, "no connection could be made"
    TIMEOUT = 62, "the response took longer than `timeout`"
    TOO_BIG = 63, "the response is larger than `max_size`"
    BAD_RESPONSE = 64, "the response was cut off or malformed"
    REDIRECT_LOOP = 65, "too many redirects"
    CRASHED = 66, "workers died while they held nothing but this URL"
    OUTPUT = 67, "an output cannot take this page"
    ERROR = 68, "a callback, middleware or pipeline raised an exception"
    CHALLENGE = 69, "answers with a challenge, a ban or nothing, and no page (see `soft_errors`)"
    UNREADABLE = 70, "a document or a huge page that cannot be read"
    UNRENDERED = 71, "a browser could not render it"
    LOGGED_OUT = 72, "the session has lapsed each time that it was fetched"

    PAUSED = 90, "its domain is paused"
    LIMIT = 91, "its domain has used its `limitation` for this `interval`"
    PARALLELISM = 92, "its domain has `parallelism` requests open"
    DELAY = 93, "its domain is waiting for `delay` or `delay_factor`"
    CRAWL_DELAY = 94, "its host is waiting for the Crawl-delay of its robots.txt"
    BACKOFF = 95, "its site is failing or asked for a pause"
    PARKED = 96, "its site has failed for longer than `give_up`, and is probed now and then"
    ROBOTS_PENDING = 97, "its site's robots.txt or tdmrep.json is being fetched"
    ADDRESS = 98, "its server, which other hosts share, has `address_parallelism` requests open"
    BROWSER = 99, "its site's pages are waiting for a worker with a free browser"
    LOGIN_REFUSED = 100, "its domain is paused, as its login has failed three times"
    MAX_PAGES = 101, "the run has given `max_pages` pages, so it waits for the next"
    MAX_DOMAIN_PAGES = 102, "its domain has given `max_domain_pages`, so it waits for the next run"
    NO_WORKER = 103, "no worker is running"

    @property
    def label(self) -> str:
        """The name that users see."""
        return self.name.lower()

    @property
    def state(self) -> State:
        if self < Reason.FETCHED or self >= Reason.PAUSED:
            return "queued"
        if self < Reason.WHITELIST:
            return "done"
        return "rejected" if self < Reason.HTTP_ERROR else "failed"


OUTCOMES = {reason.label: reason for reason in Reason if reason.state != "queued"}
"""By label, the reasons with which a URL ends."""
