"""Requests that bypass the queue, such as a pipeline's `engine.download`, still need a permit."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from streamspider.frontier.connection import Outage
from streamspider.frontier.entries import domain_of
from streamspider.reasons import Reason
from streamspider.rules import Rule
from streamspider.web.urls import resolve, split
from streamspider.worker.tasks import Abandoned, Permit
from streamspider.worker.worker import Worker

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.01, 0.2


def rule_outside_queue(worker: Worker, url: str) -> Rule:
    """The patterns give such a request its limits, but do not forbid it."""
    rules = worker.frontier.rules
    rule = rules.match(url)
    return rule if rule and not rule.deny else rules.default


async def wait_for_permit(
    worker: Worker, url: str, make_way: Callable[[], None]
) -> Permit | Reason:
    """Gives a reason instead if waiting is hopeless. `make_way` is called before each pause."""
    if not (resolved := resolve(url)):
        return Reason.NOT_HTTP
    origin, domain = split(resolved)[0], domain_of(resolved)
    lane, pause = worker.dispatcher.lane_for(domain), _SHORTEST_PAUSE
    while not worker.is_abandoning:
        book = worker.frontier.versioned_rules
        rule = book.numbers[rule_outside_queue(worker, resolved).key]
        with suppress(Outage):
            answer = await lane.ask_permit(book, origin, domain, rule)
            if isinstance(answer, Permit) or answer is Reason.PARKED:
                return answer
        make_way()
        await asyncio.sleep(pause)
        pause = min(1.5 * pause, _LONGEST_PAUSE)
    raise Abandoned
