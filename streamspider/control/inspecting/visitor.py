"""Takes a URL through robots.txt, a login, its redirects and a browser, as a crawl's first page."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from streamspider.control.inspecting.local_frontier import (
    LastAttempt,
    Lead,
    LocalFrontier,
    LocalSessions,
    url_of,
)
from streamspider.control.inspecting.pacing import Pacing
from streamspider.control.inspecting.sender import Download, Sender
from streamspider.control.inspecting.settings import Settings
from streamspider.extract.page import Extraction
from streamspider.frontier.entries import Entry, Flag, Health, Kind, Offer, Payload
from streamspider.frontier.offers import make_offer
from streamspider.frontier.permit import Abandoned
from streamspider.frontier.robots_cache import PRIVATE, RobotsCache
from streamspider.processing.fetched import Fetched
from streamspider.processing.jars import Jars
from streamspider.processing.messages import Message
from streamspider.processing.notices import Notices
from streamspider.processing.processor import Browsing, Processor
from streamspider.processing.rendering.capacity import BrowserCapacity
from streamspider.processing.sending.cookies import SharedCookies
from streamspider.processing.sending.outgoing import Outgoing
from streamspider.processing.sending.proxying import Proxying
from streamspider.processing.side_requests import NotSent, SideRequest
from streamspider.reasons import Reason
from streamspider.rules import Rule, Rules
from streamspider.transports.base import Fault, FetchError
from streamspider.transports.browser.finding import find_chromium
from streamspider.transports.http1.client import Http1Transport
from streamspider.transports.memory import MemoryBudget
from streamspider.transports.proxies import ProxyPools
from streamspider.web.robots import Robots
from streamspider.web.urls import split

_FOR_GOOD = 86_400  # seconds for which a proxy rests


@dataclass
class Visit:
    """One lease, from its claim to its outcome."""

    lease: LastAttempt
    obstacle: Reason | None = None  # for which a crawl would keep it waiting
    error: str = ""
    fault: Fault | None = None  # for which its robots.txt got no response
    download: Download | None = None
    page: Extraction | None = None
    message: Message | None = None
    leads: list[Lead] = field(default_factory=list)
    redirect: Lead | None = None

    @property
    def reason(self) -> Reason:
        return self.obstacle or self.lease.reason or Reason.RETRY


class Visitor:
    """Does for a few leases what a worker, its frontier and Scrapy do between them."""

    def __init__(
        self,
        rules: Rules,
        settings: Settings,
        notices: Notices,
        on_wait: Callable[[float, Reason], None],
    ) -> None:
        deployment, sessions = settings.deployment, LocalSessions()
        self._rules, self._frontier, self._jars = rules, LocalFrontier(rules), Jars(sessions)
        self.versioned = self._frontier.versioned_rules
        self._robots = RobotsCache(settings.robots_agent)
        self._room = BrowserCapacity(deployment.browser_pages)
        self._room.program = find_chromium(deployment.browser) if rules.renders else None
        browsing = Browsing(self, self._room, sessions, self._jars, self._spawn)
        self._processor = Processor(self._frontier, notices, self._robots, _browsing=browsing)
        self.reading = self._processor.reading
        self._transport = Http1Transport(MemoryBudget(), deployment.dns_servers)
        self._sender = Sender(
            self.versioned,
            settings,
            self._transport,
            Pacing(rules.address_parallelism, on_wait),
            Proxying(ProxyPools(_FOR_GOOD, _FOR_GOOD), notices, settings.most_suspects),
            SharedCookies(self._jars),
        )
        self._asking: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._faults: dict[str, Fault] = {}  # the last of each origin
        self._logging_in: asyncio.Task[None] | None = None

    @property
    def has_browser(self) -> bool:
        return bool(self._room.program)

    async def aclose(self) -> None:
        await self._processor.close()
        await self._transport.close()

    async def learn_examples(self) -> None:
        """A focused crawl reads its example pages before any other."""
        await self._processor.learn_examples(0)
        for _, offer in self._frontier.leads.pop(None, ()):
            assert isinstance(offer, Offer)
            await self.follow(offer)
        await self._processor.learn_examples(len(self._rules.focus.examples))

    async def follow(self, offer: Offer) -> list[Visit]:
        """Visit the URL, and then each that it redirects to."""
        visits = [await self._visit(offer)]
        while (redirect := visits[-1].redirect) and isinstance(redirect.fate, Offer):
            visits.append(await self._visit(redirect.fate))
        return visits

    async def fetch(self, request: SideRequest) -> Fetched:
        """As the `Fetcher` of the browser and of logins."""
        number = self.versioned.numbers.get(request.proxy_rule)
        payload = Payload(proxy_rule=() if number is None else [number])
        if await self._read_site_files(request.url, request.rule, 1, payload):
            raise NotSent(Reason.PARKED)
        out = Outgoing(request.url, self._rules, request.rule, Entry("", 0))
        out.side, out.permit = request, self._frontier.permit(self._robots_for(request.url))
        return (await self._sender.send(out)).fetched

    def known_robots(self, url: str) -> Robots | None:
        """The robots.txt of the URL's origin, if that has been read."""
        origin = split(url)[0]
        report, tdmrep = self._frontier.robots_reports.get(origin), self._frontier.tdmrep_reports
        if not report or report.health != Health.GOOD or report.version == PRIVATE:
            return None
        return self._robots.parse(report.body, tdmrep[origin].body if origin in tdmrep else b"")

    def _robots_for(self, url: str) -> Robots | None:
        """As a permit has it: None is for a private address."""
        report = self._frontier.robots_reports.get(split(url)[0])
        if report and report.version == PRIVATE:
            return None
        return self.known_robots(url) or Robots(b"")

    async def _read_site_files(self, url: str, rule: Rule, depth: int, payload: Payload) -> str:
        """Returns why the origin's URLs must wait, if they must. See lua/lib/robots.lua."""
        origin, frontier = split(url)[0], self._frontier
        files = [("/robots.txt", frontier.robots_reports, payload)]
        if self._rules.is_for_ai:
            tdmrep = payload._replace(tdmrep=True)
            files.append(("/.well-known/tdmrep.json", frontier.tdmrep_reports, tdmrep))
        ask = partial(make_offer, self.versioned, kind=Kind.ROBOTS, flags=Flag.UNTRACKED)
        async with self._asking[origin]:
            for path, reports, own in files:
                if origin not in reports:
                    await self.follow(ask(origin + path, rule, depth, payload=own))
                if reports[origin].health > Health.GOOD:
                    return reports[origin].error
        return ""

    async def _visit(self, offer: Offer) -> Visit:
        """A lease that is handed back, as when its session has lapsed, is claimed again."""
        url, entry, error = url_of(offer), Entry.unpack(offer.entry), ""
        if entry.kind != Kind.ROBOTS:
            rule = self.versioned.rule_or_default(entry.rule)
            error = await self._read_site_files(url, rule, 0, Payload())
            self._processor.start_over()  # or links that an earlier step had would go unsaid
        while True:
            visit = Visit(lease := self._frontier.claim(offer, self._robots_for(url)))
            if error:
                visit.obstacle, visit.error = Reason.ROBOTS_PENDING, error
                visit.fault = self._faults.get(offer.origin)
                return visit
            await self._run(visit)
            lease.close()
            assert lease.outcome
            visit.error, visit.leads = lease.outcome.error, self._frontier.leads.pop(lease, [])
            if lease.reason is Reason.REDIRECTED:
                visit.redirect = visit.leads.pop()
            if lease.reason or visit.obstacle:
                return visit
            offer = offer._replace(entry=lease.outcome.next_entry)
            if visit.download and len(lease.payload.chain) > len(entry.payload.chain):
                # It has redirected to itself, or to another form of the same URL.
                visit.redirect = Lead(url_of(offer), offer)
                return visit

    async def _run(self, visit: Visit) -> None:
        lease, handler = visit.lease, self._processor.handler_for(visit.lease)
        out = Outgoing(lease.url, lease.rules, lease.rule, lease.entry)
        out.lease, out.permit = lease, lease.permit
        if not (out.robots_refusal() or self._processor.admit(lease)):
            visit.obstacle = await self._await_admission(lease)
            return
        try:
            visit.download = await self._sender.send(out, handler)
            visit.download.fetched.on_page = partial(setattr, visit, "page")
            visit.message = await handler.read(lease, visit.download.fetched)
        except NotSent as refusal:
            await handler.reject(lease, refusal.reason)
        except FetchError as error:
            self._faults[lease.claim.origin] = error.fault
            await handler.read_error(lease, error.fault, str(error), Health.FAILED)
        except Abandoned:
            lease.hand_back()

    async def _await_admission(self, lease: LastAttempt) -> Reason | None:
        """A login gets one try, so that a wrong password does not lock the account."""
        logging_in, self._logging_in = self._logging_in, None
        if not (logging_in and (login := self._rules.login_for(lease.url))):
            return Reason.BROWSER
        await logging_in
        return None if self._jars.is_open(login) else Reason.LOGIN_REFUSED

    def _spawn(self, login: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._logging_in = asyncio.create_task(login)
        return self._logging_in
