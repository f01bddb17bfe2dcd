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
from streamspider.frontier.sessions import Session, Sessions
from streamspider.frontier.versioned_rules import milliseconds
from streamspider.processing.fetched import Fetched
from streamspider.processing.jars import Jar, Jars
from streamspider.processing.logins import Unproven
from streamspider.processing.logins.client import LoginClient, Unanswered
from streamspider.processing.logins.opening import Opening, credentials_hash
from streamspider.processing.notices import Notices
from streamspider.processing.rendering import Shown
from streamspider.processing.rendering.capacity import BrowserCapacity
from streamspider.processing.rendering.renderer import Renderer
from streamspider.processing.side_requests import Fetcher, Initiator
from streamspider.rules import Rules
from streamspider.rules.logins import Login
from streamspider.web.charsets import decode
from streamspider.web.html.document import parse_tree

logger = logging.getLogger(__name__)

_AWAITING_LOGIN = 250  # milliseconds for which an origin's queue rests
_AWAITING_PROOF, _POLL = 1.0, 0.05
_FREE_LAPSES = 3  # after so many, a URL may itself be what ends the session
_SUSPECTS_PAUSE = 3.0


@dataclass
class _State:
    """What one worker knows of one login."""

    opening: asyncio.Task[None] | None = None
    trouble: str = ""  # why its last try got no answer
    failing_since: float = 0
    parked_until: float = 0
    proof: str = ""  # the last page that held `success`
    proved: tuple[int, float] = (0, 0)  # the session's number, and when that page was asked for
    noticed_by: str = ""  # the URL that was the first, of any worker's, to find the session gone
    checking: asyncio.Lock = field(default_factory=asyncio.Lock)


@dataclass
class Logins:
    """A site may answer a lapsed session with its form, an error, or a page with fewer links.

    So an answer without `success` counts only once a later one has had it.
    """

    _sessions: Sessions
    _jars: Jars
    _fetcher: Fetcher
    _room: BrowserCapacity
    _renderer: Renderer
    _notices: Notices
    _spawn: Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]
    _states: dict[str, _State] = field(default_factory=dict)

    async def reconsider(self, rules: Rules) -> None:
        """Resume the domains whose login has changed since it was refused."""
        with suppress(Abandoned):
            for domain in {login.domain for login in rules.logins}:
                await self._sessions.resume_unless(domain, await credentials_hash(rules, domain))

    def admit(self, lease: Lease) -> bool:
        """Whether to fetch a claimed URL now. If not, it has been handed back, with no request."""
        login = lease.rules.login_for(lease.url)
        if not login or lease.is_robots or self._jars.is_open(login):
            return True
        state = self._state(login)
        if monotonic() < state.parked_until:
            longer = milliseconds(lease.rule.policy.give_up) + 1  # than this, a wait parks a site
            lease.permit.release(Health.DOWN, f"its login: {state.trouble}", longer)
        elif not state.opening or state.opening.done():
            state.opening = self._spawn(self._open(login, lease))
        lease.hand_back(wait=_AWAITING_LOGIN)
        return False

    async def vouch(self, lease: Lease, fetched: Fetched, shown: Shown | None = None) -> None:
        """Return if the answer is a session's. Raises `Abandoned` to have it fetched again."""
        if not ((jar := fetched.jar) and (login := lease.rules.login_for(lease.url))):
            return
        state, patience = self._state(login), _AWAITING_PROOF
        is_turned_away = fetched.status in (401, 403) or fetched.leads_to_login(lease.url)
        is_turned_away |= bool(shown and (shown.is_turned_away or shown.redirect))
        if shown and login.success in shown.page.document.holds and not is_turned_away:
            state.proof, state.proved = lease.url, max(state.proved, (jar.number, jar.taken_at))
            # If its shell had `success` already, the session may have lapsed before its data came.
            if not (shown.has_asked and _holds(fetched, login.success)):
                return
            patience = 0
        elif shown:
            is_turned_away |= shown.page.document.asks_password
        if await self._has_held(login, lease, jar, is_turned_away, patience):
            return
        lapses = lease.payload.lapses + 1
        lease.entry.payload = lease.payload._replace(lapses=lapses, cookies=())
        if lapses > _FREE_LAPSES:
            raise Unproven("the session ends each time that it is fetched. If it logs out, deny it")
        if state.noticed_by == lease.url:
            # If it ends sessions, the pages beside it must not come back with it and fail again.
            state.noticed_by = ""
            await asyncio.sleep(_SUSPECTS_PAUSE * (lapses - 1))
        raise Abandoned

    async def _has_held(
        self, login: Login, lease: Lease, jar: Jar, is_turned_away: bool, patience: float
    ) -> bool:
        state, since = self._state(login), monotonic()

        def is_proved() -> bool:
            return state.proved[0] == jar.number and state.proved[1] >= since

        def ended(now: Session) -> Session:
            state.noticed_by = lease.url if now.login and now.number == jar.number else ""
            return now._replace(login=0) if now.number == jar.number else now

        # The site's next page mostly proves it, at no cost.
        while not (is_turned_away or is_proved()) and monotonic() < since + patience:
            await asyncio.sleep(_POLL)
        async with state.checking:
            if is_proved():
                return True
            session, asked_at = await self._jars.read(login.url), monotonic()
            if session.number != jar.number or not session.login:
                return False
            answers, client = [], self._client(login, lease)
            try:
                for url in dict.fromkeys(filter(None, (session.proof, state.proof))):
                    answers.append(await client.still_holds(url, jar.number))
                    if answers[-1]:
                        state.proved = jar.number, asked_at
                        return True
            except Unanswered as error:
                raise Unproven(f"the session cannot be checked: {error}") from None
            if False not in answers and (lease.payload.lapses or not is_turned_away):
                return True  # with no page to ask, only a new login can tell
            await self._sessions.change(login.url, ended)
            await self._jars.read(login.url)
            return False

    async def _open(self, login: Login, lease: Lease) -> None:
        state = self._state(login)
        with suppress(Abandoned):
            session = await self._jars.read(login.url)
            # Only a browser may be able to tell whether it has worked.
            is_for_peers = self._room.peers_have_browser and not self._room.program
            if self._jars.is_open(login) or (is_for_peers and lease.rule.policy.render):
                state.trouble = ""
                return
            try:
                opening = Opening(
                    login,
                    lease.rules,
                    self._sessions,
                    self._client(login, lease, precedes_session=True),
                )
                await opening.run(session)
                state.trouble = ""
            except Unanswered as error:
                now, give_up = monotonic(), lease.rule.policy.give_up
                state.failing_since = state.failing_since if state.trouble else now
                if now >= state.failing_since + give_up:
                    state.parked_until = now + give_up
                state.trouble, text = str(error), "Cannot log in now: %s. It is tried again."
                self._notices.tell("login", login.url, logging.WARNING, text, str(error))
                await asyncio.sleep(lease.rule.policy.backoff)
            await self._jars.read(login.url)

    def _client(self, login: Login, lease: Lease, precedes_session: bool = False) -> LoginClient:
        initiator = Initiator(lease.rules, lease.url, lease.rule, login.url, precedes_session)
        renderer = self._renderer if self._room.program else None
        return LoginClient(login, initiator, self._fetcher, renderer)

    def _state(self, login: Login) -> _State:
        return self._states.get(login.url) or self._states.setdefault(login.url, _State())


def _holds(fetched: Fetched, selector: str) -> bool:
    html = decode(fetched.body, fetched.content_type)[0]
    return parse_tree(html).css_first(selector) is not None
