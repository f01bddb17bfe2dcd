"""`inspect` as a user meets it: what it requests, and what it prints."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from rich.cells import cell_len

from tests.support.crawling import clean_environment
from tests.support.members import PASSWORD, Members
from tests.support.proxy import RealProxy
from tests.support.scene import any_page, scene_fixture
from tests.support.scripted import data, javascript, scripted, shell
from tests.support.site import Answer, html, prose
from tests.support.system import require_program

pytestmark = pytest.mark.quick
scene = scene_fixture()


def fates(found):
    return {link["url"]: link["reason"] for link in found["links"]}


def test_in_a_terminal_it_fits_the_width_and_needs_no_scrapy_and_leaves_no_file(site, tmp_path):
    site.page("/", "/next", text="很长的一段话，" * 20 + "\x1b]0;owned\x07")
    reader, writer = pty.openpty()
    command = [sys.executable, "-X", "importtime", "-m", "streamspider", "inspect", site.url()]
    env = clean_environment() | {"COLUMNS": "80", "NO_COLOR": ""}
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, cwd=tmp_path, env=env)
    os.close(writer)
    shown = b""
    with os.fdopen(reader, "rb", buffering=0) as terminal, suppress(OSError):
        while more := terminal.read(65536):
            shown += more
    assert done.returncode == 0
    plain, styles = re.subn(r"\x1b\[[0-9]+m", "", shown.decode())
    assert styles and "\x1b" not in plain and "很长的一段话" in plain
    assert max(map(cell_len, plain.splitlines())) <= 80
    assert b"streamspider.processing" in done.stderr
    assert not re.search(rb"\| +(scrapy|twisted)\b", done.stderr)
    assert list(tmp_path.iterdir()) == []
    assert site.requests == ["/robots.txt", "/"]


def test_the_message_has_only_what_the_keys_ask_for_and_the_page_has_all(site, operator):
    site.serve("/", "<title>Pears</title><meta name=author content=Ann><p>Ripe <b>pears</b>.")
    found = operator.json("inspect", site.url())
    assert found["message"].keys().isdisjoint(("text", "markdown", "metadata"))
    assert found["page"]["text"] == "Ripe pears."
    assert found["page"]["metadata"]["author"] == "Ann"
    asked = operator.json("inspect", site.url(), "--set", "markdown=true")
    assert asked["message"]["markdown"] == found["page"]["markdown"] == "Ripe **pears**."


def test_chinese_is_shown_as_chinese_and_the_web_cannot_steer_the_terminal(site, operator):
    evil = "\x1b[2J&#x202e;"
    page = f"<title>新闻{evil}</title><h1>标题{evil}</h1><p>正文　两字{evil}</p>"
    page += f'<a href="/搜?q=苹果">苹果{evil}</a><a href="x:{evil}\nOutcome">odd</a>'
    site.serve("/", page.encode("gbk"), type="text/html; charset=gbk")
    shown = operator("inspect", site.url(), "--set", 'fields={name = "css:h1"}').stdout
    assert site.url("/搜?q=苹果") in shown
    assert "text/html, gbk" in shown and '"标题' in shown and "正文" in shown
    assert "\x1b" not in shown and "\u202e" not in shown and "\nOutcome" not in shown


def test_a_chinese_query_for_a_gbk_site_gets_its_other_spelling(site, operator):
    site.fallback = Answer("<p>没有结果".encode("gbk"), type="text/html; charset=gbk")
    assert site.url("/s?q=%C6%BB%B9%FB") in operator("inspect", site.url("/s?q=苹果")).stdout


def test_a_long_page_is_cut_unless_all_is_asked_for(site, operator):
    paragraphs = "".join(f"<p>{prose(str(n))}, in paragraph {n}.</p>" for n in range(40))
    site.serve("/", html("", *(f"/link/{n}" for n in range(40))) + paragraphs)
    cut, whole = (
        operator("inspect", site.url()).stdout,
        operator("inspect", site.url(), "--all").stdout,
    )
    assert "25 more links (--all)" in cut and "28 more lines (--all)" in cut
    for last in ("/link/39", "paragraph 39"):
        assert last in whole and last not in cut
    assert "--all" not in whole


def test_selectors_that_match_nothing_are_pointed_out(site, crawl, operator):
    site.serve("/", "<h1>Pears</h1><ul><li><b>Ann</b><li><b>Bo</b><u>5</u></ul>")
    reviews = {"each": "css:li", "fields": {"who": "css:b", "stars": "css:u", "day": "css:time"}}
    fields = {"name": "css:h1", "price": "css:.price", "tags": ["css:.tag"], "reviews": reviews}
    keys = {"fields": fields, "content": "main", "ignore": [".ad", "h1"], "follow": ["css:.next"]}
    file = crawl.file(defaults=keys)
    assert operator.json("inspect", site.url(), file)["unmatched"] == [
        "price",
        "tags",
        "reviews.day",
    ]
    shown = operator("inspect", file, site.url()).stdout
    assert re.search(r"price +matches nothing", shown)
    assert re.findall(r"`(\w+)` .*: '(.*)'", shown) == [
        *(("content", "main"), ("ignore", ".ad"), ("follow", "css:.next"))
    ]


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/admin/a", "To allow it, move up: match"),
        ("/item/1?page=2", "Only a part of it is matched by http"),
        ("/other", "It is not matched by http"),
        ("/admin.pdf", "--set types=html,pdf"),
    ],
)
def test_a_url_that_the_rules_refuse_is_explained_and_not_requested(
    site, crawl, operator, path, words
):
    patterns = [{"deny": ".*/admin/.*"}, {"match": site.pattern(r"/(item/\d+|admin.*)")}]
    assert words in operator("inspect", site.url(path), crawl.file(patterns=patterns)).stdout
    assert site.requests == []


def test_a_files_secrets_go_to_no_host_but_its_seeds(new_site, crawl, operator):
    own, other = new_site(), new_site()
    file = crawl.file(seeds=[own.url()], defaults={"headers": {"Authorization": "Bearer x"}})
    found = operator.json("inspect", other.url(), file)
    assert (found["reason"], other.requests) == ("whitelist", [])
    assert f"--set seeds={other.url()}" in found["notes"][0]


def test_robots_txt_is_read_under_the_crawlers_name_and_its_line_is_named(site, operator):
    site.robots("User-agent: labbot\nDisallow: /内部/\nAllow: /内部/公开")
    site.fallback = any_page
    name = "ROBOTSTXT_USER_AGENT=LabBot"
    shown = operator("inspect", site.url("/内部/a"), "--set", name).stdout
    assert "disallowed (Disallow: /内部/)" in shown
    assert site.page_requests == []
    found = operator.json("inspect", site.url("/内部/公开"), "--set", name)
    assert (found["robots"]["rule"], found["reason"]) == ("Allow: /内部/公开", "fetched")


def test_no_page_is_requested_of_a_site_whose_robots_txt_fails(scene, operator):
    site = scene.new_site()
    site.serve("/robots.txt", status=500)
    found = operator.json("inspect", site.url(), status=1)
    assert (found["error"], site.page_requests) == (
        "robots.txt: HTTP 500 Internal Server Error",
        [],
    )
    assert operator.json("inspect", scene.dead_origin(), status=1)["reason"] == "connect"


def test_a_slow_page_times_out_and_is_asked_for_once(site, operator):
    site.page("/", delay=3)
    found = operator.json("inspect", site.url(), "--set", "timeout=1s", status=1)
    assert (found["reason"], site.page_requests) == ("timeout", ["/"])
    assert "try it again" in found["notes"][0]


@pytest.mark.parametrize(
    ("robots", "keys"),
    [("Crawl-delay: 0.2", []), ("", ["delay=200ms"]), ("", ["limitation=1", "interval=200ms"])],
)
def test_its_own_requests_keep_their_distance(site, operator, robots, keys):
    site.robots(f"User-agent: *\n{robots}")
    site.redirect("/", "/page")
    site.page("/page")
    found = operator.json("inspect", site.url(), *(f"--set={key}" for key in keys))
    assert found["redirects"] == [{"url": site.url(), "status": 302, "to": site.url("/page")}]
    assert len(site.gaps()) == 2 and min(site.gaps()) >= 0.2


def test_it_goes_through_a_live_proxy_or_not_at_all(scene, crawl, operator):
    site, dead = scene.new_site(), scene.dead_origin()
    site.page("/")
    for key in ("proxies", "ROTATING_PROXY_LIST"):
        found = operator.json("inspect", site.url(), "--set", f"{key}={dead}", status=1)
        assert (found["error"], site.requests) == ("no proxy is alive", [])
    with RealProxy("ann", "s3cret") as proxy:
        shown = operator("inspect", site.url(), "--set", f"proxies={dead},{proxy.url}").output
    assert "published" in shown and proxy.address in shown and "s3cret" not in shown
    assert [bool(hit.headers["Via"]) for hit in site.hits] == [True, True]


def test_settings_give_the_agent_and_the_signature(site, tmp_path, operator):
    site.page("/")
    key = operator.json("keygen", "https://bot.example.org", "--key", tmp_path / "k.pem")[
        "key_file"
    ]
    operator(
        "inspect", site.url(), "-s", "USER_AGENT=Lab/2", "-s", f"STREAMSPIDER_SIGNING_KEY={key}"
    )
    assert [hit.headers["User-Agent"] for hit in site.hits] == ["Lab/2"] * 2
    assert all("web-bot-auth" in hit.headers["Signature-Input"] for hit in site.hits)


def test_a_wrong_password_is_tried_once_and_never_shown(site, crawl, operator):
    members = Members(site, {"/": []})
    file = crawl.file(login=[members.table()], defaults={"backoff": 0})
    assert "PASSWORD" in operator("inspect", site.url(), file, status=2).stderr
    crawl.env["PASSWORD"] = "wr0ng"
    shown = operator("inspect", site.url(), file, status=1).output
    assert "Check the name and password" in shown and "wr0ng" not in shown
    assert (len(members.posts), members.served) == (1, [])


def test_a_session_that_lapses_is_opened_again(site, crawl, operator):
    members = Members(site, {"/": [], "/page": []})
    members.lapse_at, crawl.env["PASSWORD"] = (2,), PASSWORD
    found = operator.json("inspect", site.url("/page"), crawl.file(login=[members.table()]))
    assert (found["reason"], len(members.issued)) == ("fetched", 2)


def test_an_empty_shell_is_pointed_out_and_so_is_a_missing_browser(site, crawl, operator):
    scripted(site, "/")
    assert "--set render=auto" in operator("inspect", site.url()).stdout
    crawl.env["STREAMSPIDER_BROWSER"] = "none"
    for render in ("true", "auto"):
        found = operator.json("inspect", site.url(), "--set", f"render={render}", status=1)
        assert found["reason"] == "browser"


def test_a_browsers_requests_obey_robots_txt_and_go_one_at_a_time(new_site, operator):
    require_program("chromium")
    site = new_site(latency=0.02)
    site.robots("User-agent: *\nDisallow: /api/0")
    site.serve("/", shell(body="<script src=/app.js defer></script>"))
    javascript(site, "/app.js", "[0, 1, 2, 3].map(n => get('/api/' + n).then(say)); link('/next')")
    for n in range(4):
        data(site, f"/api/{n}", f"Part {n} of the story")
    found = operator.json("inspect", site.url(), "--set", "render=auto")
    assert found["rendered"] and "Part 3 of the story" in found["page"]["markdown"]
    assert fates(found) == {site.url("/next"): None}
    assert "/api/0: disallowed by robots.txt" in found["notes"][0]
    assert "/api/0" not in site.requests and site.most_open() == 1


def test_a_focused_crawl_reads_its_examples_first(site, crawl, operator):
    site.page("/example", text="Pears ripen in the orchard in autumn")
    site.page("/", "/next", text="The orchard has pears in autumn")
    file = crawl.file(strategy="focused", focus={"examples": [site.url("/example")]})
    assert operator.json("inspect", site.url(), file)["message"]["relevance"] > 0
    assert site.page_requests == ["/example", "/"]


def test_all_links_of_a_large_nofollow_page_have_their_reason(site, operator):
    site.page("/", *(f"/{n}" for n in range(300)), headers={"X-Robots-Tag": "nofollow"})
    assert list(fates(operator.json("inspect", site.url())).values()) == ["nofollow"] * 300


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["news.toml"], "Give one URL"),
        (["URL", "URL"], "Give one URL"),
        (["ftp://127.0.0.1/"], "not an http or https URL"),
        (["URL", "missing.toml"], "missing.toml"),
        (["URL", "--set", "contnet=main"], "Did you mean 'content'?"),
        (["URL", "--set", "strategy=nonesuch"], "nonesuch"),
        (["URL", "--set", "DEFAULT_REQUEST_HEADERS=x"], "DEFAULT_REQUEST_HEADERS"),
    ],
)
def test_bad_input_gets_one_error_and_no_request(site, operator, words, error):
    result = operator("inspect", *(site.url() if w == "URL" else w for w in words), status=2)
    assert error in result.stderr and result.stderr.count("\n") == 1
    assert site.requests == []
