"""Keeps pages back until there is a session, and believes no answer that may be a lapsed one's."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from streamspider.frontier.entries import Health
from streamspider.frontier.lease import Lease
from streamspider.frontier.permit import Abandoned
from streamspider.frontier.sessions import Sessions
from streamspider.processing.fetched import Fetched
from streamspider.processing.jars import Jar, Jars
from streamspider.processing.logins.opening import Opening, mark_of
from streamspider.processing.logins.visits import Unanswered, Visits
from streamspider.processing.notices import Notices
from streamspider.processing.rendering.stage import RenderStage
from streamspider.processing.side_requests import Fetcher, Visitor
from streamspider.rules import Rules
from streamspider.rules.logins import Login
from streamspider.web.html.document import Document
from streamspider.web.urls import split

logger = logging.getLogger(__name__)

_AWAITING_LOGIN = 250  # milliseconds for which an origin's queue rests
_AWAITING_PROOF, _POLL = 1.0, 0.05
_FREE_LAPSES = 3  # after so many, a URL may itself be what ends the session

Spawn = Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]


class Unproven(Exception):
    """The session cannot be shown to have held, so the URL is to be tried again later."""


@dataclass
class _State:
    """What one worker knows of one login."""

    opening: asyncio.Task[None] | None = None
    trouble: str = ""  # that the last try has met, if it was the site's
    proof: str = ""  # the last page that held `success`
    proved: tuple[int, float] = (0, 0)  # the session's number, and when that page was asked for
    checking: asyncio.Lock = field(default_factory=asyncio.Lock)


@dataclass
class Logins:
    """A site may answer a lapsed session with its form, an error, or a page with fewer links.

    So an answer without `success` counts only once a later one has had it.
    """

    _sessions: Sessions
    _jars: Jars
    _fetcher: Fetcher
    _stage: RenderStage
    _notices: Notices
    _spawn: Spawn
    _states: dict[str, _State] = field(default_factory=dict)

    async def reconsider(self, rules: Rules) -> None:
        """Resume the domains whose login has changed since it was refused."""
        with suppress(Abandoned):
            for domain in {login.domain for login in rules.logins}:
                await self._sessions.resume_unless(domain, await mark_of(rules, domain))

    def admit(self, lease: Lease) -> bool:
        """Whether to fetch a claimed URL now. If not, it has been handed back, with no request."""
        login = lease.rules.login_for(lease.url)
        if not login or lease.is_robots or self._jars.is_open(login):
            return True
        state = self._state(login)
        if not state.opening or state.opening.done():
            state.opening = self._spawn(self._open(login, lease))
        if state.trouble and split(login.url)[0] != lease.claim.origin:
            lease.permit.release(Health.DOWN, f"its login: {state.trouble}")
        lease.hand_back(wait=_AWAITING_LOGIN)
        return False

    async def vouch(
        self,
        lease: Lease,
        fetched: Fetched,
        document: Document | None = None,
        is_turned_away: bool = False,
    ) -> None:
        """Return if the answer is a session's. Raises `Abandoned` to have it fetched again."""
        if not ((jar := fetched.jar) and (login := lease.rules.login_for(lease.url))):
            return
        state = self._state(login)
        if document and login.success in document.holds and not is_turned_away:
            state.proof, state.proved = lease.url, max(state.proved, (jar.number, jar.taken_at))
            return
        is_turned_away |= fetched.status in (401, 403) or bool(document and document.asks_password)
        is_turned_away |= fetched.leads_to_login(lease.url)
        if await self._has_held(login, lease, jar, is_turned_away):
            return
        lapses = lease.payload.lapses + 1
        lease.entry.payload = lease.payload._replace(lapses=lapses, cookies=())
        if lapses > _FREE_LAPSES:
            raise Unproven("the session ends each time that it is fetched. If it logs out, deny it")
        raise Abandoned

    async def _has_held(self, login: Login, lease: Lease, jar: Jar, is_turned_away: bool) -> bool:
        state, since = self._state(login), monotonic()

        def is_proved() -> bool:
            return state.proved[0] == jar.number and state.proved[1] >= since

        # The site's next page mostly proves it, at no cost.
        while not (is_turned_away or is_proved()) and monotonic() < since + _AWAITING_PROOF:
            await asyncio.sleep(_POLL)
        async with state.checking:
            if is_proved():
                return True
            session, asked_at = await self._jars.read(login.url), monotonic()
            if session.number != jar.number or not session.login:
                return False
            proofs = dict.fromkeys(filter(None, (session.proof, state.proof)))
            if not proofs and (lease.payload.lapses or not is_turned_away):
                return True  # with no page to ask, only a new login can tell
            try:
                for url in proofs:
                    if await self._visits(login, lease).still_holds(url, jar.number):
                        state.proved = jar.number, asked_at
                        return True
            except Unanswered as error:
                raise Unproven(f"the session cannot be checked: {error}") from None
            await self._sessions.change(
                login.url, lambda now: now._replace(login=0) if now.number == jar.number else now
            )
            await self._jars.read(login.url)
            return False

    async def _open(self, login: Login, lease: Lease) -> None:
        state = self._state(login)
        with suppress(Abandoned):
            session = await self._jars.read(login.url)
            if self._jars.is_open(login):
                return
            try:
                opening = Opening(
                    login, lease.rules, self._sessions, self._visits(login, lease, is_login=True)
                )
                await opening.run(session)
                state.trouble = ""
            except Unanswered as error:
                state.trouble, text = str(error), "Cannot log in now: %s. It is tried again."
                self._notices.tell("login", login.url, logging.WARNING, text, state.trouble)
                await asyncio.sleep(lease.rule.policy.backoff)
            await self._jars.read(login.url)

    def _visits(self, login: Login, lease: Lease, is_login: bool = False) -> Visits:
        visitor = Visitor(lease.rules, lease.url, lease.rule, login.url, is_login)
        renderer = self._stage.renderer if self._stage.room.program else None
        return Visits(login, visitor, self._fetcher, renderer)

    def _state(self, login: Login) -> _State:
        return self._states.get(login.url) or self._states.setdefault(login.url, _State())
