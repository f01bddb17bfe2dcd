"""robots.txt, user agents and headers."""

import pytest

from tests.support.scene import any_page, scene_fixture
from tests.support.site import Answer

pytestmark = [pytest.mark.xdist_group("robots"), pytest.mark.quick]

RULES = "User-agent: *\nDisallow: /no\n"
AGENTS = ["bot", "Mozilla/5.0 (KHTML, like Gecko) Second"]
DELAYS = {"0.8": 0.8, "0.01": 0.3, "soon": 0.3}
NAMES = ["bom", "late", "away", "host", "loop", "forbidden", "huge", "token", "stranded"]


@scene_fixture
def web(web):
    sites = web.sites = {name: web.new_site() for name in [*NAMES, *DELAYS]}
    for site in sites.values():
        site.page("/", "/no", "/yes")
        site.fallback = any_page
    sites["bom"].robots("\ufeff" + RULES.replace("\n", "\r\n"))
    sites["late"].in_turn("/robots.txt", *[Answer(status=503)] * 3, Answer(RULES))
    sites["away"].redirect("/robots.txt", sites["host"].url("/rules-of-away"))
    sites["host"].serve("/rules-of-away", RULES)
    sites["host"].robots("User-agent: *\nDisallow: /yes\nDisallow: /rules\n")
    sites["loop"].redirect("/robots.txt", "/again")
    sites["loop"].redirect("/again", "/robots.txt")
    sites["forbidden"].serve("/robots.txt", RULES, status=403)
    sites["huge"].robots(RULES + "# filler\n" * 300_000 + "Disallow: /yes\n")
    sites["stranded"].redirect("/robots.txt", web.dead_origin() + "/robots.txt")
    sites["token"].robots("User-agent: bot\nDisallow: /\n\nUser-agent: *\nDisallow: /*sort=\n")
    sites["token"].page(
        "/", "/a?sort=up", *(f"/{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")
    )
    for delay in DELAYS:
        sites[delay].robots(f"User-agent: *\nCrawl-delay: {delay}\n")
    web.mirror = web.new_site()
    sitemaps = [web.mirror.url("/map.xml"), sites["bom"].url("/map.xml")]
    sites["host"].routes["/robots.txt"].body += "".join(f"Sitemap: {url}\n" for url in sitemaps)
    keys = {
        "token": {"user_agents": AGENTS},
        "away": {"headers": {"Authorization": "away"}},
        "host": {
            "headers": {"Authorization": "host", "user-agent": "Fixed"},
            "user_agents": AGENTS,
        },
        **{delay: {"delay": 0.3} for delay in DELAYS},
    }
    web.run(
        {"ROBOTSTXT_USER_AGENT": "labbot"},
        seeds=[site.url() for site in sites.values()],
        allow_networks=["127.0.2.0/24"],
        defaults={"backoff": 0.1, "give_up": 3},
        patterns=[
            {"match": s.pattern(r"/[^.]*"), **keys.get(name, {})} for name, s in sites.items()
        ],
    )


@pytest.mark.parametrize("name", ["bom", "late", "away", "huge"])
def test_the_rules_are_obeyed(web, name):
    assert web.paths(web.sites[name]) == ["/", "/yes"]
    assert "/no" not in web.sites[name].requests


def test_no_page_is_requested_while_robots_txt_fails(web):
    assert web.sites["late"].requests[:5] == ["/robots.txt"] * 4 + ["/"]


def test_rules_that_a_host_serves_for_another_are_not_its_own(web):
    assert web.paths(web.sites["host"]) == ["/", "/no"]


@pytest.mark.parametrize(("name", "requests"), [("loop", 11), ("forbidden", 1)])
def test_a_file_that_loops_or_is_forbidden_counts_as_missing(web, name, requests):
    assert web.paths(web.sites[name]) == ["/", "/no", "/yes"]
    assert web.sites[name].requests.index("/") == requests


def test_a_file_that_redirects_to_a_dead_host_holds_its_site_but_not_the_crawl(web):
    assert set(web.sites["stranded"].requests) == {"/robots.txt"}
    assert "Left for the next run" in web.log


@pytest.mark.parametrize(("written", "gap"), DELAYS.items())
def test_crawl_delay_can_only_raise_the_delay(web, written, gap):
    assert len(web.sites[written].hits) == 4
    assert min(web.sites[written].gaps()) >= gap


def test_agents_rotate_and_the_crawlers_token_is_judged(web):
    site = web.sites["token"]
    assert {hit.headers["User-Agent"] for hit in site.hits} == set(AGENTS)
    assert len(web.paths(site)) == 27
    assert "/a?sort=up" not in site.requests


def test_the_default_agent_is_honest_and_a_header_beats_the_list(web):
    assert web.sites["loop"].hits[0].headers["User-Agent"].startswith("StreamSpider/")
    assert {hit.headers["User-Agent"] for hit in web.sites["host"].hits} == {"Fixed"}


def test_a_patterns_headers_do_not_follow_a_redirect_or_a_sitemap_to_another_host(web):
    def sent(site):
        return {hit.headers["Authorization"] for hit in site.hits}

    assert "/map.xml" in web.mirror.requests
    assert "/map.xml" in web.sites["bom"].requests
    assert sent(web.mirror) == sent(web.sites["bom"]) == {None}
    assert (sent(web.sites["away"]), sent(web.sites["host"])) == ({"away"}, {"host"})
