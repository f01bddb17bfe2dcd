"""`render = "auto"`, and the warning without it."""

import pytest

from tests.support.scene import scene_fixture
from tests.support.scripted import data, scripted, shell
from tests.support.site import prose

pytestmark = pytest.mark.xdist_group(__name__)

TEXT = "The harbour opens at dawn, and the ferry leaves as soon as the tide allows it to."
COUNT = "fetch('/seen' + location.pathname);"  # the log then shows which pages were rendered


def served(site, path, *links, script=""):
    anchors = "".join(f"<a href={link}>{link}</a> " for link in links)
    site.serve(
        path,
        shell(COUNT + script, body=f"<p>{TEXT} {prose(path)}.</p>{anchors}").replace(
            "<div id=app></div>", "<nav id=app></nav>" if not script else "<span id=app></span>"
        ),
    )


def rendered(site):
    return [path.removeprefix("/seen") for path in site.requests if path.startswith("/seen")]


@scene_fixture
def scene(scene):
    scene.ordinary, scene.mixed, scene.app = ordinary, mixed, app = [
        scene.new_site() for _ in "123"
    ]
    scene.news = news = [f"/news/{n}" for n in range(20)]
    scene.goods = goods = [f"/goods/{n}" for n in range(4)]
    served(ordinary, "/", *news, "/#!comments")
    for path in news:
        served(ordinary, path)
        served(mixed, path)
    served(mixed, "/", *news, *goods, "/links/")
    data(mixed, "/reviews", "Arrived on time, and tastes of spring.")
    for path in goods:
        served(mixed, path, script="get('/reviews').then(say)")
    served(mixed, "/links/", script="link('/hidden')")
    mixed.page("/hidden")
    scene.uniform = uniform = scene.new_site()
    scene.sections = sections = [f"/{name}/1" for name in ("a", "b", "c", "d", "e", "f")]
    served(uniform, "/", *sections)
    for path in sections:
        served(uniform, path, *["/a/2"] * (path == "/f/1"))
    data(uniform, "/reviews", "Arrived on time, and tastes of spring.")
    served(uniform, "/a/2", script="get('/reviews').then(say)")
    scripted(app, "/", "/1", "/2")
    scripted(app, "/1")
    app.page("/2")
    scene.defaults = {"render": "auto", "parallelism": 8, "limitation": -1}
    scene.run(
        seeds=[ordinary.url(), mixed.url(), uniform.url(), app.url()], defaults=scene.defaults
    )


def is_rendered(scene, site, path):
    return scene.crawl.page(site.url(path)).get("rendered", False)


def test_an_empty_shell_is_rendered_and_a_page_without_scripts_is_not(scene):
    assert [is_rendered(scene, scene.app, path) for path in ("/", "/1", "/2")] == [
        True,
        True,
        False,
    ]


def test_an_ordinary_site_is_only_sampled_and_is_published_as_it_was_sent(scene):
    assert scene.crawl.paths(scene.ordinary) == sorted(["/", *scene.news])
    assert 1 <= len(set(rendered(scene.ordinary)) & set(scene.news)) <= 6
    assert not any(is_rendered(scene, scene.ordinary, path) for path in ["/", *scene.news])


def test_a_shape_that_gains_is_rendered_on_a_site_whose_other_shapes_are_not(scene):
    for path in scene.goods:
        assert "tastes of spring" in scene.crawl.page(scene.mixed.url(path))["html"]
    assert len(set(rendered(scene.mixed)) & set(scene.news)) < 14


def test_shapes_with_one_template_share_its_samples_and_another_template_gets_its_own(scene):
    assert len(set(rendered(scene.uniform)) & set(scene.sections)) < 4
    assert "tastes of spring" in scene.crawl.page(scene.uniform.url("/a/2"))["html"]


def test_a_link_that_only_a_script_makes_is_a_gain(scene):
    assert "/hidden" in scene.crawl.paths(scene.mixed)


def test_a_sample_costs_no_second_fetch(scene):
    for site in (scene.ordinary, scene.mixed):
        assert [site.requests.count(path) for path in scene.news] == [1] * 20
    assert [scene.mixed.requests.count(path) for path in scene.goods] == [1] * 4


def test_what_is_learnt_holds_for_another_worker(site, crawl):
    data(site, "/reviews", "Arrived on time, and tastes of spring.")
    for n in (1, 2):
        served(site, f"/goods/{n}", script="get('/reviews').then(say)")
    site.page("/about/2")
    crawl(seeds=site.url("/goods/1"), render="auto")
    seeds = [site.url("/goods/2"), site.url("/about/2")]
    log = crawl(seeds=seeds, render="auto", settings={"STREAMSPIDER_BROWSER": "none"}).log
    assert crawl.paths(site) == ["/about/2", "/goods/1"]
    assert "/goods/2" not in site.requests
    assert "is waiting for a browser, with 1 URL" in log


def test_without_render_shells_get_one_warning_and_its_advice_works(site, crawl):
    site.page("/", "/1", "/2")
    scripted(site, "/1", "/3")
    scripted(site, "/2")
    site.page("/3")
    log = crawl(seeds=site.url()).log
    assert log.count("empty shell") == 1
    assert 'render = "auto"' in log
    assert "empty shell" not in crawl(seeds=site.url(), render="auto").log
    assert "/3" in crawl.paths(site)


def test_a_shell_that_stays_empty_never_replaces_its_page(site, crawl):
    site.serve("/", shell("get('/text').then(JSON.parse).then(say)", body="<i>Loading...</i>"))
    data(site, "/text", f'"{TEXT * 15}"')
    crawl(seeds=site.url(), render="auto", expire=0, retries=0)
    data(site, "/text", "Forbidden", status=403)
    assert "/text: HTTP 403" in crawl(seeds=site.url(), render="auto", expire=0, retries=0).log
    assert [message["event"] for message in crawl.pages] == ["new"]
