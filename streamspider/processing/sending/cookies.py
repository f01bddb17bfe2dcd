"""Gives the generic spider's requests the cookies that all workers share."""

from collections.abc import Sequence
from dataclasses import dataclass

from streamspider.frontier.permit import Abandoned
from streamspider.processing.jars import Jars
from streamspider.processing.sending.outgoing import Outgoing


@dataclass
class SharedCookies:
    """Both steps run under the request's permit, so at `parallelism = 1` no cookie is stale."""

    _jars: Jars

    async def before(self, out: Outgoing) -> None:
        """Raises `Abandoned` if the session has lapsed, and another worker has noticed."""
        if not (name := out.jar_name):
            return
        out.jar = await self._jars.take(name)
        login = out.rules.login_for(name) if out.jar.is_login else None
        if login and not (self._jars.is_open(login) or (out.side and out.side.precedes_session)):
            raise Abandoned

    async def after(self, out: Outgoing, set_cookies: Sequence[bytes]) -> None:
        if out.jar and set_cookies:
            out.jar = await self._jars.store(out.jar, out.url, set_cookies)
