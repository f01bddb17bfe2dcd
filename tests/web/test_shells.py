"""Pages that need a browser, and the ones that only look so."""

import time
from dataclasses import replace

import pytest

from streamspider.web.html.document import parse
from streamspider.web.html.shells import has_more_text, has_scripts, is_shell, template_of

APP = '<script src="/assets/main.js"></script>'
ANALYTICS = '<script async src="https://stats.example.org/analytics.js"></script>'
LINKS = "".join(f'<li><a href="/c/{n}">Kettles, part {n}</a></li>' for n in range(20))
MENU = f'<header><img src="/acme.png"><input name=q></header><nav><ul>{LINKS}</ul></nav>'
FOOTER = "<footer>© Acme. All rights reserved.</footer>"
PLEA = "<noscript>You need to enable JavaScript to run this app.</noscript>"
PROSE = "<p>A copper kettle heats quickly, but it has to be polished once in every month.</p>"
ARTICLE = f"<h1>Kettles</h1><h2>Choosing a metal</h2>{PROSE}<h2>Daily care</h2><p>Dry it well.</p>"
CHINESE = "<h1>水壶</h1><h2>材料的选择</h2><p>铜壶烧水很快，但是每个月都需要擦亮一次。</p>"


def page(body):
    html = f"<!doctype html><meta charset=utf-8><title>Acme</title><body>{body}"
    return parse(html.encode(), "https://example.org/page")


@pytest.mark.parametrize(
    "html",
    [
        APP,
        "<SCRIPT>go()</SCRIPT>",
        '<script type="module">go()</script>',
        '<script data-type="json" src=a.js></script>',
        '<script type="text/babel">go()</script>',
        f'<script type="application/ld+json">{{}}</script>{APP}',
        f'<!-- <script type="application/json"> -->{APP}',
        '<body onload="go()">',
        '<x-card><template shadowrootmode="open">Hello</template></x-card>',
    ],
)
def test_what_a_browser_acts_on_counts_as_a_script(html):
    assert has_scripts(html)


@pytest.mark.parametrize(
    "html",
    [
        "",
        ARTICLE,
        '<script type="application/ld+json">{"name": "Kettle"}</script>',
        "<script id=data type=application/json>[]</script>",
        '<script type="text/template"><p>Hello</p></script>',
        "<p>Write &lt;script&gt; there.</p><noscript>Hello</noscript>",
    ],
)
def test_data_blocks_and_text_are_no_scripts(html):
    assert not has_scripts(html)


@pytest.mark.parametrize(
    "body",
    [
        "",
        "<div id=app></div>",
        f'{PLEA}<div id="root"></div>',
        '<div id="__next"><div class="skeleton"><span></span></div></div><p>Acme</p>',
        '<div id="app"><!--app-html--></div><p>Made by Acme</p>',
        "<app-root></app-root>",
        "<kettle-shop></kettle-shop>",
        '<img src="/splash/light.png">',
        "<div id=app>Loading…</div>",
        "<div id=app>Loading the shop, please wait</div>",
        "<div id=list>数据加载中，请稍候...</div>",
        "<noscript>请启用 JavaScript 后再访问本站，否则页面无法正常显示。</noscript>",
        f"{MENU}<main></main>{FOOTER}",
        f'{MENU}<h1>Kettles</h1><div id="products"></div>{FOOTER}',
        f'<ul>{LINKS}</ul><div id="root"></div>',
        '<ul id=shop><li v-for="item in items">{{ item.name }}</li></ul>',
    ],
)
def test_a_page_that_waits_for_its_scripts_is_a_shell(body):
    assert is_shell(page(body + APP))


@pytest.mark.parametrize(
    "body",
    [
        "<p>Closed today.</p>",
        "<h1>It works!</h1>",
        "<h1>Loading a kiln</h1><p>Start at the back.</p>",
        '<main><img src="/uploads/kettle.jpg" loading="lazy"></main>',
        '<div id="app"><video src="/kettle.mp4"></video></div>',
        '<div id="content"><iframe src="/player"></iframe></div><p>Loading…</p>',
        f"<ul>{LINKS}</ul>",
        f"<nav><ul>{LINKS}</ul></nav>",
        f"<ul>{LINKS}</ul><div>Loading…</div>",
        f"{PLEA}<form><input name=user><input type=password></form>",
        '<form><input name=q></form><div id="results"></div>',
        '<div id="root"><h1>Kettles</h1><p>Sold out.</p></div><div id="modal-root"></div>',
        f'{PLEA}{PROSE}<div id="app"></div>',
        f'{CHINESE}<div id="comments">加载中...</div>',
        "<p>Hello.</p><noscript>Please enable JavaScript to view the comments.</noscript>",
        '<meta http-equiv="refresh" content="0; url=/new">',
    ],
)
def test_a_short_page_with_content_of_its_own_is_no_shell(body):
    assert not is_shell(page(body + APP))


@pytest.mark.parametrize("body", ["", ANALYTICS, "<div id=app></div>", f"Loading…{ANALYTICS}"])
def test_an_empty_page_is_no_shell_without_a_script_to_fill_it(body):
    assert not is_shell(page(body))


def test_a_frameset_is_no_shell():
    html = f'{APP}<frameset><frame src="/menu"><frame src="/text"></frameset>'
    assert not is_shell(parse(html.encode(), "https://example.org/"))


@pytest.mark.parametrize("body", [PROSE, PROSE * 50, CHINESE])
def test_the_source_of_an_ordinary_page_is_not_searched(body):
    assert not is_shell(replace(page(body + APP), html=None))


@pytest.mark.parametrize("content", ["Hello.", "Kettles are sold out.", "你好", "42"])
@pytest.mark.parametrize("shell", ["", "Loading…"])
def test_any_content_fills_a_shell(shell, content):
    plain = page(f"{PLEA}<div id=app>{shell}</div>{APP}")
    assert has_more_text(plain, page(f"{PLEA}<div id=app>{content}</div>{APP}"))


@pytest.mark.parametrize(
    "added",
    [
        "<p>Steel is slower, and lasts a lifetime.</p>",
        "<ul><li>Teapot<li>Strainer<li>Caddy</ul>",
        "<div>Ann</div><div>2 hours ago</div><p>Very useful!</p>",
        "<p>$59</p>",
        "<table><tr><td>1.5<td>220<tr><td>1.7<td>240</table>",
        "<p>We use butter in these cookies.</p>",
        "<p>钢壶更耐用。</p>",
    ],
)
@pytest.mark.parametrize("article", [ARTICLE, CHINESE])
def test_content_loaded_into_an_article_is_more_text(article, added):
    assert has_more_text(page(article), page(article + added))


def test_two_words_in_place_of_a_placeholder_are_more_text():
    assert has_more_text(page(f"{ARTICLE}<p>Loading…</p>"), page(f"{ARTICLE}<p>Sold out</p>"))


def test_an_item_that_differs_from_another_in_one_word_is_more_text():
    first = "<li>Large kettle with a whistle, copper"
    assert has_more_text(page(first), page(first + first.replace("copper", "steel")))


def test_a_whole_policy_on_cookies_is_more_text():
    policy = "".join(f"<p>We use cookies of kind {n} to keep your basket.</p>" for n in range(40))
    assert has_more_text(page(ARTICLE), page(ARTICLE + policy))


@pytest.mark.parametrize(
    "added",
    [
        "",
        "<div><p>We use cookies to improve your visit.</p><button>Accept all</button></div>",
        "<p>本网站使用 Cookie 来改善您的体验。</p><button>我知道了</button>",
        "<p>Monday, March 3, 2025 10:15:07 AM</p>",
        "<p>2025年3月3日 星期一 10:15:07</p>",
        "<p>1,234 views</p><p>阅读量：1234 次</p>",
        "<button>Copy to clipboard</button><button>Share on Facebook</button><p>分享到微信</p>",
        "<h3>On this page</h3><ol><li>1. Choosing a metal<li>2. Daily care<li>2.1 材料的选择</ol>",
        "<p><a href=#a>Daily care</a> <a href=#b>Choosing a metal</a> <a href=#c>Kettles</a></p>",
    ],
)
def test_widgets_are_not_more_text(added):
    assert not has_more_text(page(ARTICLE + CHINESE), page(ARTICLE + CHINESE + added))


@pytest.mark.parametrize(
    ("plain", "rendered"),
    [
        ("<p>Posted 2025-03-03 by Ann Lee</p>", "<p>Posted 3 days ago by Ann Lee</p>"),
        ("<p>发表于 2025-03-03 10:15</p>", "<p>发表于 3 小时前</p>"),
        ("<pre>boil(water)</pre>", "<pre><span>boil</span><span>(</span>water)</pre>"),
        ("<p>rawtext fstring</p>", "<p><span>raw</span><span>text f</span><span>string</span></p>"),
        (ARTICLE + CHINESE, CHINESE + ARTICLE),
        (ARTICLE, PROSE),
        (f"<div id=app></div>{APP}", f"<div id=app>Loading…</div>{APP}"),
    ],
)
def test_the_same_content_in_another_form_is_not_more_text(plain, rendered):
    assert not has_more_text(page(plain), page(rendered))


@pytest.mark.parametrize(
    "piece",
    ["<script ", "<!--", "<nav>", "<div ", "<img ", "<a>", " ", "1", "a", "we use ", "加载"],
)
def test_repeated_markup_takes_linear_time(piece):
    flood, empty = piece * (100_000 // len(piece)), page("")
    started = time.process_time()
    has_scripts(flood)
    is_shell(replace(empty, html=f"{APP}<div {flood}></div>{flood}"))
    has_more_text(replace(empty, text=flood), replace(empty, text=f"new {flood}"))
    assert time.process_time() - started < 3


def template(body):
    return template_of(
        parse(f"<!doctype html><p>Some words.</p>{body}".encode(), "https://a.test/")
    )


def test_a_template_is_the_same_whatever_a_page_tells_its_scripts():
    one, other = (
        template(
            f"<h1>{name}</h1><script nonce={name}>track({n}, '{name}')</script><p id=a{n}></p>"
        )
        for n, name in enumerate(("Tea", "Rice"))
    )
    assert one == other


@pytest.mark.parametrize(
    "more",
    [
        "<script src=/reviews.js></script>",
        "<script>loadReviews()</script>",
        "<div id=reviews> </div>",
        "<shop-reviews></shop-reviews>",
        "<div>加载中…</div>",
    ],
)
def test_another_script_or_another_place_to_fill_makes_another_template(more):
    usual = "<script src=/site.js></script>"
    assert template(usual + more) != template(usual)
