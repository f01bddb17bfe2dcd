"""What a later run, or a run after a crash, publishes."""

import threading

from tests.support.servers import wait_until
from tests.support.site import Answer, html

EVENTS = ["new", "changed", "unchanged", "gone", "moved"]


def events(crawl, site):
    history = {}
    for page in crawl.pages:
        history.setdefault(page["url"].removeprefix(site.origin), []).append(page["event"])
    return history


def test_a_second_run_in_mode_once_tells_every_event(site, crawl):
    paths = ["/same", "/edited", "/deleted", "/moved", "/broken"]
    site.page("/", *paths, headers={"ETag": '"1"'})
    for path in [*paths, "/there", "/added"]:
        site.page(path)
    options = {"seeds": site.url(), "expire": 0.5, "events": EVENTS, "retries": 0}
    crawl(**options)
    site.page("/same", "/added")
    site.page("/edited", text="Something else")
    site.serve("/deleted", status=404)
    site.serve("/broken", status=500)
    site.redirect("/moved", to="/there", status=301)
    site.page("/", *paths)
    crawl(**options | {"expire": 0.1, "max_depth": 2})
    assert events(crawl, site) == {
        "/": ["new", "unchanged"],
        "/same": ["new", "unchanged"],
        "/edited": ["new", "changed"],
        "/deleted": ["new", "gone"],
        "/moved": ["new", "moved"],
        "/broken": ["new"],
        "/there": ["new"],
        "/added": ["new"],
    }
    assert not any("If-None-Match" in hit.headers for hit in site.hits)


def test_a_finished_crawl_can_be_kept_fresh_and_by_default_tells_only_changes(site, crawl):
    site.page("/", "/a")
    site.page("/a", "/b", "/c")
    site.page("/b")
    site.page("/c")
    crawl(seeds=site.url())
    site.page("/b", text="Something else")
    site.serve("/c", status=404)
    worker = crawl.start(seeds=site.url(), mode="continuous", expire=0.3)
    site.await_request("/b", 4)
    worker.stop()
    assert events(crawl, site) == {
        "/": ["new"],
        "/a": ["new"],
        "/b": ["new", "changed"],
        "/c": ["new"],
    }


def test_a_crash_during_a_revisit_does_not_swallow_the_change(site, crawl, redis_server):
    crashed = threading.Event()

    def change_and_crash(hit):
        first.kill()
        crashed.set()

    def second_version(hit):
        # Such a server would hide the change from a conditional request.
        if "If-None-Match" in hit.headers:
            return Answer(status=304)
        return Answer(html("Second"))

    site.in_turn(
        "/", Answer(html("First"), headers={"ETag": '"1"'}), change_and_crash, second_version
    )
    options = {"seeds": site.url(), "mode": "continuous", "expire": 0.2, "lease": 2}
    first = crawl.start(**options)
    assert crashed.wait(60)
    second = crawl.start(**options)
    wait_until(lambda: "Second" in crawl.pages[-1]["html"], "the change")
    second.stop()
    assert crawl.pages[-1]["event"] == "changed"


def test_messages_carry_the_main_text_and_name_the_original_of_a_duplicate(site, new_site, crawl):
    story = "太阳能电池把阳光直接变成电能，近十年来它的成本下降了很多，已经走进千家万户。" * 6
    article = (
        "<html lang=zh-CN><title>太阳能</title><nav><a href=/>首页菜单</a></nav>"
        f"<article><p>{story}</p></article><footer>版权所有</footer>"
    )
    mirror = new_site()
    site.page("/", "/story", "/empty", "/blank")
    site.serve("/story", f"{article}<a href=/copy></a>".encode("gbk"), type="text/html;charset=gbk")
    site.serve("/copy", f"{article}<aside>广告</aside><a href={mirror.url('/far')}></a>")
    site.serve("/empty", "<p>")
    site.serve("/blank", "<p>")
    mirror.page("/", text="A mirror")
    mirror.serve("/far", article)
    crawl(seeds=[site.url(), mirror.url()], text=True)

    message = crawl.page(site.url("/story"))
    assert (message["title"], message["language"][:2], message["text"]) == ("太阳能", "zh", story)
    flagged = {page["url"]: page["duplicate_of"] for page in crawl.pages if "duplicate_of" in page}
    assert flagged == dict.fromkeys([site.url("/copy"), mirror.url("/far")], site.url("/story"))
