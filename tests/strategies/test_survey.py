import random

import pytest

from streamspider.strategies.survey import PATIENCE, Survey
from streamspider.web.forms import find_forms
from tests.strategies.simulation import ORIGIN, survey_site
from tests.support.catalogue import SHELVES, Catalogue
from tests.support.traps import letters, page


def form_of(fields):
    return find_forms(f'<form action="/s">{fields}</form>', f"{ORIGIN}/", "utf-8")[0]


def urls_of(survey, links=()):
    urls = []
    while survey.url:
        urls.append(survey.url.removeprefix(ORIGIN))
        survey.learn(links, "")
    return urls


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"needs_query": True, "whole_words": False},
        {"needs_query": True, "any_shelf": False},
        {"needs_query": True, "any_shelf": False, "uneven": True},
        {"needs_query": True, "chinese": True},
    ],
    ids=str,
)
@pytest.mark.slow
def test_nine_records_in_ten_surface_within_the_budget(options):
    submissions = dict(survey_site(Catalogue(**options), budget=400))
    assert len(submissions) == 400
    records = {link for links in submissions.values() for link in links if "/record/" in link}
    assert len(records) >= 900


@pytest.mark.slow
def test_the_users_values_replace_guesses_and_are_sent_in_the_pages_charset():
    submissions = survey_site(Catalogue(chinese=True), values={"q": ["软件"], "shelf": ["法律"]})
    assert [url for url, _ in submissions] == [f"{ORIGIN}/search?q=%C8%ED%BC%FE&shelf=%B7%A8%C2%C9"]


def test_a_word_that_fills_a_page_is_tried_with_every_menu_value():
    submissions = survey_site(Catalogue(), values={"q": ["the", "zzzz"]})
    asked = sorted(url.partition("?")[2] for url, _ in submissions)
    assert asked == [*(f"q=the&shelf={shelf}" for shelf in ["", *SHELVES]), "q=zzzz&shelf="]


def test_a_page_without_a_word_to_try_is_no_dead_end():
    assert "/s?q=the" in urls_of(Survey.start(form_of('<input name="q">'), "", [], {}, 400))


def test_a_form_of_menus_is_tried_in_every_combination():
    form = form_of(
        '<select name="a"><option>1<option>2</select>'
        '<input type="radio" name="b" value="x"><input type="radio" name="b" value="y">'
    )
    urls = urls_of(Survey.start(form, "", [], {}, 400))
    assert sorted(urls) == ["/s?a=1&b=x", "/s?a=1&b=y", "/s?a=2&b=x", "/s?a=2&b=y"]


def test_a_form_that_brings_only_links_to_itself_is_given_up():
    rng = random.Random(0)

    def site(target):
        words = " ".join(letters(rng) for _ in range(50))
        return page("", f'<form action="/s"><input name="q"></form>{words}', [f"{target}&page=2"])

    assert len(survey_site(site)) == PATIENCE


def test_a_packed_survey_stays_small_and_continues_as_the_original_does():
    rng = random.Random(0)
    options = "".join(f"<option>{letters(rng, 30)}" for _ in range(500))
    menus = "".join(f'<select name="m{n}">{options}</select>' for n in range(10))
    survey = Survey.start(form_of(f'<input name="q">{menus}'), "some words", [], {}, 400)
    for step in range(60):
        links = [f"{ORIGIN}/{step}/{n}" for n in range(100)]
        text = "\n".join(letters(rng) for _ in range(100))
        copy = Survey.unpack(survey.pack())
        copy.learn(links, text)
        survey.learn(links, text)
        assert copy.url == survey.url is not None
    assert survey.step == 60
    assert len(survey.pack()) < 64_000
