"""Real builds of docsify, React and Vue, judged by their servers' logs and by the messages."""

import pytest

from tests.support.applications import Applications
from tests.support.scene import scene_fixture
from tests.support.system import require_program

pytestmark = pytest.mark.xdist_group(__name__)

NAMES = ["docsify", "react", "vue"]


@scene_fixture
def scene(scene):
    require_program("chromium")
    builder, scene.apps, scene.sites = Applications(scene.folder / "npm"), {}, {}
    for name in NAMES:
        scene.apps[name], scene.sites[name] = getattr(builder, name)(12), scene.new_site()
        scene.apps[name].serve(scene.sites[name])
        scene.sites[name].robots("User-agent: *\nDisallow: /*.css")
    file = scene.crawl.file(
        seeds=[site.url() for site in scene.sites.values()],
        outputs=["jsonl", "markdown"],
        defaults={"render": "auto", "text": True, "limitation": 20, "interval": 2},
    )
    for worker in [scene.crawl.start(config=file) for _ in range(2)]:
        worker.wait()


@pytest.mark.parametrize("name", NAMES)
def test_every_page_is_published_once_with_its_own_text(scene, name):
    app, site = scene.apps[name], scene.sites[name]
    assert scene.crawl.paths(site) == sorted(app.sentences)
    for path, sentence in app.sentences.items():
        assert sentence in scene.crawl.page(site.url(path))["text"]


def test_each_route_has_a_markdown_file(scene):
    assert len(list(scene.crawl.data.rglob("*.md"))) == len(scene.crawl.pages)


@pytest.mark.parametrize("name", NAMES)
def test_two_workers_break_no_limit_and_no_rule(scene, name):
    site = scene.sites[name]
    assert (site.most_open(), site.most_within(2) <= 20) == (1, True)
    assert [path for path in site.requests if path.endswith((".css", ".png", ".ico"))] == []
