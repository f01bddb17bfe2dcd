"""From a URL and a crawl's keys to an `Inspection`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import aclosing
from copy import copy
from dataclasses import replace
from typing import Any

from streamspider.control.inspecting.advice import advice_for
from streamspider.control.inspecting.links import LinkFates
from streamspider.control.inspecting.notes import Notes
from streamspider.control.inspecting.results import Inspection, Redirection, RobotsVerdict
from streamspider.control.inspecting.selectors import unmatched_fields, unmatched_keys
from streamspider.control.inspecting.settings import Settings
from streamspider.control.inspecting.visitor import Visit, Visitor
from streamspider.control.why import refusal_in_words
from streamspider.errors import ExtractionError
from streamspider.frontier.entries import Kind
from streamspider.frontier.offers import screen, starting_offer
from streamspider.processing.health import reason_for
from streamspider.processing.reading import Reading
from streamspider.reasons import Reason
from streamspider.rules import Rules, load
from streamspider.rules.crawl_keys import safe_name
from streamspider.rules.secrets import check_environment
from streamspider.rules.seed_urls import parse_seed
from streamspider.transports.proxies import redact
from streamspider.web.media import essence_of
from streamspider.web.urls import host_of, resolve

_SHOWN = ("title", "language", "text", "markdown", "metadata", "fields")
_OBSTACLES = {
    Reason.ROBOTS_PENDING: "the site fails for robots.txt, so no page of it is requested",
    Reason.LOGIN_REFUSED: "it was not requested, as the login has failed",
    Reason.BROWSER: "it needs a browser. Install Chromium, or name it in STREAMSPIDER_BROWSER",
    Reason.PARKED: "its site has asked for a pause that is longer than `give_up`",
}


async def inspect(
    text: str,
    arguments: Mapping[str, str],
    settings: Settings,
    on_wait: Callable[[float, Reason], None],
) -> Inspection:
    """`text` is the URL as it was typed. `on_wait` hears of long waits for a site's limits."""
    url, notes = parse_seed(text), Notes()
    rules = _rules_for(url, arguments, notes)
    url = rules.page_url(url)
    for name in settings.ignored:
        notes.add(f"{name} is left out: only a crawl runs your own components.")
    with notes.taking_the_log():
        async with aclosing(Visitor(rules, settings, notes, on_wait)) as visitor:
            if isinstance(offer := starting_offer(visitor.versioned, url), Reason):
                result = _refused(rules, url, offer)
            else:
                await visitor.learn_examples()
                visits = await visitor.follow(offer)
                result = await _visited(visitor, visits)
                result.notes += _remarks(text, visits[0], visitor.has_browser)
    result.notes = notes.lines + result.notes
    return result


def _rules_for(url: str, arguments: Mapping[str, str], notes: Notes) -> Rules:
    """The URL is the seed only if there is no other, so that a file's scope and secrets hold."""
    is_whole = not arguments.keys().isdisjoint(("config", "seeds", "seeds_file"))
    if "name" in arguments and not is_whole:
        notes.add("A stored crawl's rules are not read. To use them, give its crawl file.")
    plan = load(arguments if is_whole else {"name": safe_name(host_of(url)), **arguments})
    rules = plan.rules or plan.amend(Rules(plan.name))
    check_environment(rules)
    for warning in plan.warnings:
        notes.add(warning)
    return rules if rules.seed_count else rules.with_added([url])


def _refused(rules: Rules, url: str, reason: Reason) -> Inspection:
    return Inspection(
        url,
        reason.state,
        reason.label,
        refusal_in_words(rules, url, reason),
        pattern=_pattern_for(rules, url),
        notes=[*advice_for(rules, url, reason)],
    )


async def _visited(visitor: Visitor, visits: list[Visit]) -> Inspection:
    visit = visits[-1]
    url, rules, reason = visit.lease.url, visit.lease.rules, visit.reason
    state = "failed" if reason in _OBSTACLES else reason.state
    words = _OBSTACLES.get(reason) or refusal_in_words(rules, url, reason)
    result = Inspection(url, state, reason.label, words, visit.error, message=visit.message)
    if reason is Reason.BINARY and visit.lease.entry.kind == Kind.PAGE:
        result.error = ""  # a seed is also tried as a sitemap, which nobody took this one for
    if reason is Reason.ROBOTS_PENDING:
        result.reason = (reason_for(visit.fault) if visit.fault else Reason.HTTP_ERROR).label
    result.pattern = _pattern_for(rules, url)
    result.redirects = [
        Redirection(each.lease.url, each.download.fetched.status, each.redirect.url)
        for each in visits
        if each.redirect and each.download
    ]
    if robots := visitor.known_robots(url):
        verdict = robots.allows(url), bool(robots.body), robots.rule_for(url)
        result.robots = RobotsVerdict(*verdict, robots.crawl_delay, robots.sitemaps)
    if visit.download:
        fetched, reply, seconds = visit.download
        result.status, result.seconds = fetched.status, round(seconds, 3)
        result.content_type = essence_of(fetched.content_type) or None
        result.size = None if reply.skipped else len(fetched.body)
        result.proxy, result.rendered = fetched.proxy and redact(fetched.proxy), fetched.is_rendered
    if visit.redirect and isinstance(refusal := visit.redirect.fate, Reason):
        why = refusal_in_words(rules, visit.redirect.url, refusal)
        result.explanation = f"its target is not fetched: {why}"
        result.notes += advice_for(rules, visit.redirect.url, refusal)
    result.notes += advice_for(rules, url, reason, result.content_type or "")
    if reason is Reason.UNPUBLISHED and rules.is_outside(url):
        result.explanation = f"fetched for its links; it is {Reason.OUTSIDE.meaning}"
    if visit.lease.would_retry:
        result.notes.append("A crawl would try it again before it gave up (see `retries`).")
    await _add_page(result, visit, visitor.reading)
    result.links = LinkFates(rules, visitor.known_robots).of(visits)
    return result


async def _add_page(result: Inspection, visit: Visit, reading: Reading) -> None:
    if not (page := visit.page):
        return
    result.charset, policy = page.document.charset, visit.lease.rule.policy
    is_html = "html" in page.content_type
    if page.fields:
        for name, selector in unmatched_fields(policy.fields, [page.fields]):
            result.unmatched.append(name)
            result.notes.append(f"The field {name} matches nothing: {selector}")
    if is_html and not page.failure:
        result.notes += unmatched_keys(policy, page.document)
    if page.document.links_cut:
        result.notes.append(
            f"{page.document.links_cut:,} links are {Reason.TOO_MANY_LINKS.meaning}."
        )
    try:
        made = await _made_in_full(visit, reading, is_html)
    except ExtractionError as error:
        result.notes += [] if page.failure else [f"Its text cannot be made: {error}"]
    else:
        result.page = {key: made[key] for key in _SHOWN if key in made}


async def _made_in_full(visit: Visit, reading: Reading, is_html: bool) -> dict[str, Any]:
    """Read again if the keys leave something out, so that the message is only what they ask for."""
    assert visit.page and visit.download
    page, (fetched, reply, _), rule = visit.page, visit.download, visit.lease.rule
    whole = replace(rule.policy, text=True, markdown=True, metadata=True)
    if page.failure or whole == rule.policy:
        return page.made()
    if fetched.is_rendered:
        label = f"{page.content_type}; charset=utf-8".encode()
        headers = fetched.headers | {b"Content-Type": [label]}
        fetched = replace(fetched, headers=headers, body=reply.rendered)
    lease = copy(visit.lease)
    lease.rule = replace(rule, policy=replace(whole, fields={}, follow=(), forms=False))
    again = await reading.read(lease, fetched, is_html)
    again.document.charset, again.fields = page.document.charset, page.fields
    return again.made()


def _remarks(text: str, visit: Visit, has_browser: bool) -> Iterator[str]:
    """Where a crawl that came upon this URL might do otherwise."""
    lease, typed = visit.lease, text.partition("#")[0].partition("?")[2]
    as_link = screen(lease.rules, lease.url, 1) if lease.entry.kind == Kind.PAGE else None
    if as_link in (Reason.ACTION, Reason.TRAP, Reason.OUTSIDE):
        yield f"Only as a seed is it fetched. A link to it is skipped: {as_link.meaning}."
    if lease.rule.policy.render and not has_browser and visit.page:
        yield "No browser was found, so this is the page as it was sent."
    if visit.page and not typed.isascii() and (charset := visit.page.document.charset) != "utf-8":
        url = resolve(f"?{typed}", lease.url, charset)
        yield f"Its query was sent in UTF-8, as a seed's is. In the site's {charset} it is {url}"


def _pattern_for(rules: Rules, url: str) -> str | None:
    return (rule.pattern or None) if (rule := rules.match(url)) else None
