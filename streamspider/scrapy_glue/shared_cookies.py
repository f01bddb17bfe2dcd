"""Gives the generic spider's requests the cookies that all workers share."""

from dataclasses import dataclass

from scrapy.http import Response

from streamspider.frontier.permit import Abandoned
from streamspider.processing.jars import Jars, jar_name
from streamspider.scrapy_glue.context import RequestContext


def jar_of(context: RequestContext) -> str:
    """The name of the request's jar. robots.txt has none, as it comes before any login."""
    if context.side:
        return context.side.jar
    if context.lease and context.lease.is_robots:
        return ""
    return jar_name(context.rules, context.rule, context.url)


@dataclass
class SharedCookies:
    """Both steps run under the request's permit, so at `parallelism = 1` no cookie is stale."""

    _jars: Jars

    async def before(self, context: RequestContext) -> None:
        """Raises `Abandoned` if the session has lapsed, and another worker has noticed."""
        if not (name := jar_of(context)):
            return
        context.jar = await self._jars.take(name)
        login = context.rules.login_for(name) if context.jar.is_login else None
        if login and not (
            self._jars.is_open(login) or (context.side and context.side.precedes_session)
        ):
            raise Abandoned

    async def after(self, context: RequestContext, response: Response) -> None:
        if context.jar and (lines := response.headers.getlist("Set-Cookie")):
            context.jar = await self._jars.store(context.jar, context.url, lines)
