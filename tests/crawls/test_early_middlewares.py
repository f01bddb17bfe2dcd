"""Users' middlewares that act before the generic spider's own."""

from tests.support.scene import any_page, scene_fixture

scene = scene_fixture()
COMPONENTS = """
import asyncio, logging
from scrapy.http import HtmlResponse

class Copying:
    def process_request(self, request):
        if "copied" not in request.meta:
            return request.replace(meta={**request.meta, "copied": True})

class Moving:
    def process_request(self, request):
        request.headers["User-Agent"] = "Default"
        if request.url.endswith("/open"):
            request._set_url(request.url.replace("/open", "/secret"))

class Caching:
    def process_request(self, request):
        if "/large/" in request.url:
            body = b"<p>%s<!--%s-->" % (request.url.encode(), b"x" * 2**21)
            return HtmlResponse(request.url, headers={"Content-Type": "text/html"}, body=body)

class Holding:
    held = most = 0
    async def process_item(self, item):
        self.held += 1
        self.most = max(self.most, self.held)
        before = 0
        while self.held > before:  # for as long as more pages come
            before = self.held
            await asyncio.sleep(1)
        self.held -= 1
        return {**item, "html": ""}
    def close_spider(self):
        logging.warning("Held at most %d.", self.most)
"""


def crawl_with(scene, middleware, site, settings=(), **defaults):
    scene.add_components(COMPONENTS)
    settings = {"DOWNLOADER_MIDDLEWARES": {f"mine.{middleware}": 100}, **dict(settings)}
    scene.run(settings, seeds=[site.url()], defaults={"limitation": -1, **defaults})


def test_a_middleware_may_copy_every_request_even_the_one_for_robots_txt(scene):
    site = scene.new_site()
    paths = site.tree(4)
    crawl_with(scene, "Copying", site)
    assert scene.paths(site) == sorted(paths)
    assert sorted(site.requests) == sorted([*paths, "/robots.txt"])


def test_a_changed_url_is_held_to_robots_txt_and_a_header_stays_though_it_is_the_default(scene):
    site = scene.new_site()
    site.page("/", "/open")
    site.robots("User-agent: *\nDisallow: /secret\n")
    site.fallback = any_page
    crawl_with(scene, "Moving", site, {"USER_AGENT": "Default"}, user_agents=["Listed"])
    assert site.requests == ["/robots.txt", "/"]
    assert {hit.headers["User-Agent"] for hit in site.hits} == {"Default"}


def test_bodies_from_a_cache_count_against_the_memory_budget(scene):
    site = scene.new_site()
    site.page("/", *(f"/large/{n}" for n in range(100)))
    pipeline = {"ITEM_PIPELINES": {"mine.Holding": 1}}
    crawl_with(scene, "Caching", site, pipeline, parallelism=4, traps=False)
    assert len(scene.paths(site)) == 101
    assert int(scene.log.partition("Held at most ")[2].partition(".")[0]) <= 50
