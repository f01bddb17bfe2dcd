import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamspider.web.traps.novelty import NUMBERED_PAGES, Novelty
from tests.support.traps import prose

SITE = "http://site.test"


def verdicts(*pages):
    novelty = Novelty()
    return [novelty.is_fruitful(SITE + target, "Site", text) for target, text in pages]


def test_a_text_is_new_once_on_each_origin_and_stays_so_at_its_own_url():
    novelty = Novelty()
    urls = [f"{SITE}/a", f"{SITE}/b", "http://other.test/b", f"{SITE}/a", f"{SITE}/b"]
    found = [novelty.is_fruitful(url, "Title", "Some text") for url in urls]
    assert found == [True, False, True, True, False]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Events in March 2026", "Events in April 2027"),
        ("Lundi 2 février", "Mardi 3 août"),
        ("2026年3月 星期一", "二〇二七年四月 星期二"),
        ("Plan\n1\n2\n28", "Plan\n1\n2\n28\n29\n30"),
        ("Made 2026-03-01T10:00:01Z in 12 ms", "Made 2026-03-02T11:30:09Z in 7 ms"),
        ("Time 1798171200.25", "Time 1798171201.5"),
        ("Your id is 9f86d081884c7d65", "Your id is 60303ae22b998861"),
        ("Nothing about /one here", "Nothing about /two here"),
        ("All about one", "All about two"),
        ("3 results\nHat\nCap\nScarf", "2 results\nScarf\nHat"),
        ("Hat, Cap, Scarf", "Scarf, Hat"),
    ],
)
def test_what_a_trap_can_vary_is_not_new(first, second):
    assert verdicts(("/one", first), ("/two", second)) == [True, False]


@pytest.mark.parametrize(
    ("target", "text"),
    [
        ("/item?id={}", "Item {}"),
        ("/page/{}", "Page {} of 2200"),
        ("/comic/{}/", "Comic #{}"),
        ("/list_{}.html", "第{}页"),
        ("/tu/20001_{}.html", "西湖的秋天({})"),
        ("/tu/20001_{}.html", "西湖的秋天（{}）"),
        ("/tu/20001_{}.html", "西湖的秋天 ({}/300)"),
        ("/book/12/{}.html", "Verse {}"),
        ("/blog/2020/05/page/{}", "Post {}"),
        ("/list?cat=3&sort=new&page={}", "Entry {}"),
        ("/x{}y", "Widget\n${}.99"),
    ],
)
def test_pages_that_differ_in_a_number_or_a_price_are_new(target, text):
    assert all(verdicts(*((target.format(n), text.format(n)) for n in range(1, 2200, 3))))


def test_pages_from_a_small_vocabulary_are_new():
    assert all(verdicts(*((f"/{n}", prose(n)[3:-4]) for n in range(300))))


def test_numbers_alone_do_not_stay_new_for_ever():
    pages = [(f"/page/{n}", f"Page {n}") for n in range(NUMBERED_PAGES + 50)]
    assert not any(verdicts(*pages)[-40:])


def test_news_after_a_long_known_beginning_is_found():
    menu = "\n".join(prose(n) for n in range(200))
    assert verdicts(("/a", menu), ("/b", f"{menu}\nA short notice"))[1]


def test_a_link_repeats_when_only_its_session_id_is_new():
    novelty = Novelty()
    targets = ["/a?x=9f86d081884c", "/b?x=9f86d081884c", "/a?x=60303ae22b99"]
    assert [novelty.is_repeat(SITE + target) for target in targets] == [False, False, True]


@pytest.mark.parametrize("target", ["/item?id={}", "/item/{}", "/item/{}/"])
def test_things_named_by_tokens_are_no_repeats(target):
    novelty = Novelty()
    assert not any(novelty.is_repeat(SITE + target.format(f"9f86d08{n}c")) for n in range(3))


def test_no_text_upsets_it():
    novelty = Novelty()

    @settings(derandomize=True, deadline=None, database=None)
    @given(st.text(), st.text() | st.text("12²٣ .\n/年\ud800"))
    def fetch_twice(target, text):
        if novelty.is_fruitful(f"{SITE}/{target}", "", text):
            assert novelty.is_fruitful(f"{SITE}/{target}", "", text)

    fetch_twice()
