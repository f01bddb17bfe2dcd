import re

import pytest

from streamspider.web.traps.shapes import TRUSTED, lineage, lineage_shape, trap_in_url
from tests.strategies.simulation import ORIGIN, crawl_with_budgets, fetch
from tests.support.traps import TERSE_TEXTS, TRAPS, beside_real_pages, terse_tree


def crawl(site, workers):
    fetched = crawl_with_budgets(lambda url: fetch(site, url), f"{ORIGIN}/", workers)
    return {url.removeprefix(ORIGIN) for url in fetched}


@pytest.mark.parametrize(
    ("target", "verdict"),
    [
        ("/a/b/a/b/a/b/", "path repeats"),
        ("/x/img/img/img/img/y.html", "path repeats"),
        ("/" + "/".join(map(str, range(30))), "segments deep"),
        ("/s?a=1&a=1&a=1&a=1", "repeats a parameter"),
        ("/s?" + "&".join(f"p={n}" for n in range(25)), "repeats a parameter"),
        ("/s?" + "&".join(f"p{n}=1" for n in range(60)), "more than 50 parameters"),
        ("/in?next=%2Fin%3Fnext%3D%2525252525", "holds itself"),
    ],
)
def test_an_impossible_url_is_named_a_trap(target, verdict):
    assert verdict in trap_in_url(ORIGIN + target)


@pytest.mark.parametrize(
    "target",
    [
        "/2020/01/01/",
        "/11/11/11/11/news.html",
        "/files/0/0/0/0/1.html",
        "/redis/redis/tree/main/redis/commands/redis",
        "/django/django/django/",
        "/s?tag=a&tag=b&tag=c&tag=d&tag=e",
        "/s?a=&b=&c=&&&&",
    ],
)
def test_a_real_url_is_no_trap(target):
    assert trap_in_url(ORIGIN + target) is None


@pytest.mark.parametrize(
    ("source", "link"),
    [
        ("/list?cat=3&sort=new", "/list?cat=3&sort=new&page=2"),
        ("/forum.php?mod=list&fid=2", "/forum.php?mod=view&tid=7&extra=1"),
        ("/shop/red/", "/shop/item/5"),
        ("/2020/01/", "/2020/01/02/a-story.html"),
        ("/paper/2020/01/02/", "/paper/2020/01/03/"),
    ],
)
def test_the_items_and_paging_of_a_fruitful_page_are_trusted(source, link):
    assert lineage(ORIGIN + source, 7, True, ORIGIN + link) == TRUSTED


def test_links_of_a_barren_page_inherit_its_lineage_or_start_one():
    assert lineage(f"{ORIGIN}/a", 7, False, f"{ORIGIN}/b") == 7
    assert 0 < lineage(f"{ORIGIN}/a", TRUSTED, False, f"{ORIGIN}/b") < 2**32


@pytest.mark.parametrize(
    ("target", "shape"),
    [
        ("/cal?year=2026", "/cal?year=*"),
        ("/events/2026/03/", "/events/*/*"),
        ("/s/9f86d081884c/a/b?z=1&a=2", "/s/*/a/...?a=*&z=*"),
    ],
)
def test_a_shape_hides_what_varies(target, shape):
    assert lineage_shape(ORIGIN + target) == shape


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("name", TRAPS)
@pytest.mark.slow
def test_a_trap_is_cut_and_the_real_pages_beside_it_are_fetched(name, workers):
    site, real = beside_real_pages(*TRAPS[name](), items=60, chain=120, paged=True)
    fetched = crawl(site, workers)
    assert real <= fetched
    assert len(fetched - real) <= 300


@pytest.mark.parametrize("paged", [False, True])
@pytest.mark.slow
def test_two_thousand_items_and_five_hundred_pages_of_next_survive_all_kinds_of_trap(paged):
    kinds = {"/cal": "years", "/shop": "filters", "/find": "added parameters", "/": "random links"}
    built = {prefix: TRAPS[name]() for prefix, name in kinds.items()}

    def traps(target):
        return next(trap for prefix, (_, trap) in built.items() if target.startswith(prefix))(
            target
        )

    entries = [entry for each, _ in built.values() for entry in each]
    site, real = beside_real_pages(entries, traps, items=2000, chain=500, paged=paged)
    fetched = crawl(site, workers=3)
    assert real <= fetched
    assert len(fetched - real) <= 600


@pytest.mark.parametrize("name", [name for name in TRAPS if name.startswith("session")])
def test_every_page_behind_session_ids_is_fetched(name):
    site, _ = beside_real_pages(*TRAPS[name](), items=0, chain=0)
    assert len(set(re.findall(r"wiki\d+", " ".join(crawl(site, workers=3))))) == 40


@pytest.mark.parametrize("text", TERSE_TEXTS, ids=["bare", "path", "number", "padded"])
@pytest.mark.parametrize(
    ("url", "size", "fanout", "workers"),
    [
        ("/n/{n}", 600, 1, 1),
        ("/n/{n}", 2000, 2, 1),
        ("/p/{level}/{index}.html", 1500, 3, 4),
        ("/t{trail}", 1111, 10, 1),
        ("/view?id={n}", 1200, 10, 2),
    ],
)
@pytest.mark.slow
def test_a_numbered_tree_of_terse_pages_is_fetched_whole(url, size, fanout, workers, text):
    site, real = terse_tree(url, size, fanout, text)
    assert crawl(site, workers) == real


def test_an_endless_chain_of_terse_pages_ends():
    site, _ = terse_tree("/n/{n}", 5000, 1, "")
    assert len(crawl(site, workers=1)) < 2700
