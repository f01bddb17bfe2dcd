"""Opening a session: one worker does it, and after three refusals none does."""

import asyncio
import logging
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import scrypt

from streamspider.frontier.sessions import Session, Sessions
from streamspider.processing.jars import table_hash
from streamspider.processing.logins.client import LoginClient, Refused, shown
from streamspider.rules import Rules
from streamspider.rules.error_text import printable
from streamspider.rules.logins import Login

logger = logging.getLogger(__name__)

MOST_REFUSALS = 3
_LONGEST_PAUSE = 2.0


async def credentials_hash(rules: Rules, domain: str) -> str:
    """Changes with the domain's logins and their passwords. It is too short to give one away."""
    logins = [(each, each.values()) for each in rules.logins if each.domain == domain]
    text, salt = repr(logins).encode(), rules.name.encode()
    return (await asyncio.to_thread(scrypt, text, salt=salt, n=2**13, r=8, p=1, dklen=2)).hex()


@dataclass
class Opening:
    """One try. Refusals are counted in Redis, so they add up over workers and restarts."""

    _login: Login
    _rules: Rules
    _sessions: Sessions
    _client: LoginClient

    async def run(self, seen: Session) -> None:
        """Does nothing if another worker has logged in, or is about to. Raises `Unanswered`."""
        me = self._sessions.worker
        if seen.holder not in ("", me) and await self._sessions.is_alive(seen.holder):
            return
        # It counts as refused until it is known to be otherwise, since the worker may die.
        held = Session((), seen.number + 1, holder=me, refusals=seen.refusals + 1)
        mine = await self._change(lambda now: held if now.is_like(seen) else now)
        if (mine.number, mine.holder) != (held.number, me):
            return
        if seen.proof:
            logger.info("The session at %s has lapsed.", shown(self._login.url))
        ending = held._replace(refusals=seen.refusals)
        try:
            ending = await self._log_in(held)
        finally:
            await self._change(
                lambda now: (
                    ending._replace(cookies=now.cookies, holder="")
                    if now.number == held.number
                    else now
                )
            )

    async def _log_in(self, held: Session) -> Session:
        login = self._login
        try:
            if held.refusals > MOST_REFUSALS:
                raise Refused("no try could be checked, as its worker died or had no browser")
            proof = await self._client.submit(*await self._client.fill_form())
        except Refused as error:
            why = printable(str(error))
        else:
            logger.info("Logged in at %s.", shown(login.url))
            refusals = 0 if proof.is_seen else held.refusals
            return Session((), held.number, table_hash(login), proof.url, refusals=refusals)
        if held.refusals < MOST_REFUSALS:
            logger.warning("The login at %s has failed: %s.", shown(login.url), why)
            await asyncio.sleep(min(self._rules.default.policy.backoff, _LONGEST_PAUSE))
            return held
        await self._stop(why)
        return held._replace(refusals=0)

    async def _stop(self, why: str) -> None:
        domain, name = self._login.domain, shlex.quote(self._rules.name)
        mark = await credentials_hash(self._rules, domain)
        await self._sessions.pause(domain, mark, f"its login has failed: {why}")
        logger.error(
            "The login at %s has failed %d times: %s. So as not to lock the account, %s is paused "
            "until the [[login]] or its password changes. To try as it is, run: "
            "streamspider site resume %s --name %s",
            *(shown(self._login.url), MOST_REFUSALS, why, domain, shlex.quote(domain), name),
        )

    async def _change(self, change: Callable[[Session], Session]) -> Session:
        return await self._sessions.change(self._login.url, change)
