"""The cookies that go with a request, and what its response does to them."""

from collections.abc import Sequence
from time import monotonic, time_ns
from typing import Any, NamedTuple
from zlib import crc32

from streamspider.frontier.fingerprints import domain_of
from streamspider.frontier.sessions import Session, Sessions
from streamspider.rules import Rule, Rules
from streamspider.rules.logins import Login
from streamspider.web import cookies

_JAR_SIZE = 32_768
_DAY, _DAYS_KEPT = 86_400 * 10**9, 30


class Jar(NamedTuple):
    """A session's cookies, as they were when a request took them."""

    name: str
    number: int  # of the login
    cookies: Sequence[list[Any]]
    taken_at: float

    @property
    def is_login(self) -> bool:
        return _is_login(self.name)


def _is_login(name: str) -> bool:
    """A login's session is named by its URL, and any other by its domain."""
    return "/" in name


def jar_name(rules: Rules, rule: Rule, url: str) -> str:
    """Empty if the URL's cookies are not kept."""
    if login := rules.login_for(url):
        return login.url
    return domain_of(url) if rule.policy.cookies else ""


def table_hash(login: Login) -> int:
    """A session holds only under the table that opened it, which may name another user."""
    return crc32(repr((login.form, login.success)).encode()) + 1


class Jars:
    """Each request reads its jar from Redis, as another worker's response may have changed it."""

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._hashes: dict[str, int] = {}  # by a login's URL, as last read

    def is_open(self, login: Login) -> bool:
        """Whether it was logged in when this worker last looked."""
        return self._hashes.get(login.url) == table_hash(login)

    async def read(self, name: str) -> Session:
        session = await self._sessions.read(name)
        if _is_login(name):
            self._hashes[name] = session.login
        return session

    async def take(self, name: str) -> Jar:
        session = await self.read(name)
        return Jar(name, session.number, session.cookies, monotonic())

    async def store(self, jar: Jar, url: str, set_cookies: Sequence[bytes]) -> Jar:
        """The late answer to a lapsed session's request must not log the new session out."""

        def remember(session: Session) -> Session:
            if session.number != jar.number:
                return session
            kept = cookies.remember(session.cookies, url, set_cookies, _JAR_SIZE)
            if jar.is_login or not (kept or session.cookies):
                return session._replace(cookies=kept)
            return session._replace(
                cookies=kept, expires=(time_ns() // _DAY + _DAYS_KEPT) * _DAY // 10**6
            )

        return jar._replace(cookies=(await self._sessions.change(jar.name, remember)).cookies)
