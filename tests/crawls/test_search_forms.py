"""Two workers surface catalogues, and leave every other kind of form alone."""

from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.catalogue import Catalogue
from tests.support.site import Answer, html
from tests.support.stage import Stage

pytestmark = pytest.mark.xdist_group("search_forms")

UNSAFE = [
    '<form method=post action="/posted"><input name=q></form>',
    '<form action="/enter"><input name=who><input type=password name=secret></form>',
    '<form action="/take"><input name=title><input type=file name=file></form>',
    '<form action="/checkout"><input name=code><button>Pay</button></form>',
    '<form action="/say"><input name=title><textarea name=body></textarea></form>',
    '<form action="/do"><input name=text><input type=submit value="发表评论"></form>',
]
SEARCH = '<form action="/search"><input name=q></form>'


def survey(stage, policies):
    patterns = [
        {"match": site.pattern(), **policies.get(name, {})} for name, site in stage.sites.items()
    ]
    stage.run(workers=2, defaults={"forms": True}, patterns=patterns)


@pytest.fixture(scope="module")
def crawled():
    with Stage() as stage:
        stage.site("english", Catalogue())
        stage.site("budget", Catalogue())
        stage.site("off", Catalogue())
        stage.site("unsafe").serve("/", html("Many forms here") + "".join(UNSAFE))
        stage.site("forbidden", Catalogue()).robots("User-agent: *\nDisallow: /search")
        moving = stage.site("moving")
        moving.serve("/", html("Apples") + SEARCH)
        moving.serve("/search?q=broken", status=404)
        moving.redirect("/search?q=exact", to="/record")
        moving.redirect("/search?q=again", to="/record")
        moving.page("/record")
        moving.fallback = Answer(html("No results"))
        policies = {
            "budget": {"form_budget": 5},
            "off": {"forms": False},
            "moving": {"form_values": {"q": ["broken", "exact", "again", "last"]}},
        }
        survey(stage, policies)
        yield stage


@pytest.fixture(scope="module")
def crawled_in_chinese():
    """Apart from the others, which need no system package."""
    with Stage() as stage:
        stage.site("gbk", Catalogue(chinese=True))
        stage.site("given", Catalogue(chinese=True))
        survey(stage, {"given": {"form_values": {"q": ["软件", "文件"], "shelf": ["法律"]}}})
        yield stage


def submissions(site):
    return [path for path in site.requests if path.startswith("/search")]


@pytest.mark.parametrize(("stage", "name"), [("crawled", "english"), ("crawled_in_chinese", "gbk")])
def test_nine_tenths_of_a_catalogue_surface_within_400_submissions(request, stage, name):
    crawled = request.getfixturevalue(stage)
    site = crawled[name]
    assert sum(path.startswith("/record/") for path in crawled.crawl.paths(site)) >= 900
    assert len(submissions(site)) <= 400
    assert len(site.requests) == len(set(site.requests))


def test_a_survey_stops_at_its_budget(crawled):
    assert len(submissions(crawled["budget"])) == 5


def test_the_users_values_are_sent_in_the_pages_charset(crawled_in_chinese):
    site = crawled_in_chinese["given"]
    sent = [parse_qs(urlsplit(each).query, encoding="gbk") for each in submissions(site)]
    assert sent == [{"q": [word], "shelf": ["法律"]} for word in ("软件", "文件")]


def test_a_survey_goes_on_after_an_error_or_a_redirect(crawled):
    assert submissions(crawled["moving"])[-1] == "/search?q=last"
    assert "/record" in crawled.crawl.paths(crawled["moving"])


@pytest.mark.parametrize("name", ["unsafe", "off", "forbidden"])
def test_a_form_that_may_not_be_submitted_is_not(crawled, name):
    assert crawled[name].page_requests == ["/"]
