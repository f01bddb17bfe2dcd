import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamspider.web.html.document import MAX_LINKS, parse
from streamspider.web.html.parser_guard import MAX_TAGS, tame

URL = "http://h/d/p.html"


def page(html, *robots_tags):
    return parse(html.encode(), URL, "text/html; charset=utf-8", robots_tags)


def test_links_come_in_document_order():
    document = page(
        """<meta http-equiv=Refresh content="0; URL='/r'"><A HREF="/a?x=1&amp;y=2&copy=3">a</A>
        <map><area href=/m></map><iframe src=/i></iframe><nav><a rel=nofollow href=/n></a></nav>
        <!-- <a href=/no> --><script>"<a href=/no>"</script><textarea><a href=/no></textarea>
        <template><a href=/no></a></template><a name=top></a><img src=/no><link href=/no>"""
    )
    assert document.hrefs == ["/r", "/a?x=1&y=2&copy=3", "/m", "/i", "/n"]
    assert page("<frameset><frame src=/f></frameset>").hrefs == ["/f"]


@pytest.mark.parametrize(
    ("content", "hrefs"),
    [("5;url = /x ", ["/x"]), ("0,/x", ["/x"]), ("30", []), ("soon; url=/x", [])],
)
def test_a_meta_refresh_is_a_link(content, hrefs):
    assert page(f'<meta http-equiv="refresh" content="{content}">').hrefs == hrefs


def test_the_first_real_base_counts():
    html = '<!-- <base href="/old/"> --><base><base target=_top href="/new/"><base href="/late/">'
    assert page(html).base == "http://h/new/"
    assert page('<base href="http://[bad/">').base == URL


def test_feeds_are_found():
    html = """<link rel="Alternate home" type="application/RSS+xml" href=/rss>
        <link rel=alternate type=application/atom+xml href=/atom><link rel=alternate href=/en>"""
    assert page(html).feeds == ["/rss", "/atom"]


def test_links_past_the_limit_are_counted():
    document = page("<a href=/x>x</a>" * (MAX_LINKS + 7))
    assert (len(document.hrefs), document.links_cut) == (MAX_LINKS, 7)


@pytest.mark.parametrize(
    ("html", "headers", "noindex", "nofollow"),
    [
        ('<meta name=ROBOTS content="NOINDEX, follow">', [], True, False),
        ("<p><meta content=none name=robots>", [], True, True),
        ("<meta name=StreamSpider content=nofollow>", [], False, True),
        ("<meta name=googlebot content=none>", [], False, False),
        ('<meta name=robots content="max-image-preview: none">', [], False, False),
        ("", ["noarchive", "NoIndex"], True, False),
        ("", ["googlebot: noindex, nofollow"], False, False),
        ("", ["googlebot: noindex, streamspider: nofollow"], False, True),
        ("", ["max-image-preview:none, nofollow"], False, True),
        ("", ["unavailable_after: Fri, 25 Jun 2010 15:00:00 GMT, noindex"], True, False),
    ],
)
def test_robots_directives_are_read(html, headers, noindex, nofollow):
    document = page(html, *headers)
    assert (document.noindex, document.nofollow) == (noindex, nofollow)


@pytest.mark.parametrize(
    "furniture",
    [
        *(
            f"<{tag}>x</{tag}>"
            for tag in ["nav", "HEADER", "footer", "aside", "script", "style", "template"]
        ),
        "<iframe>x</iframe>",
        "<div role=navigation>x</div>",
        "<div hidden>x</div>",
        '<div style="color:red;DISPLAY: none">x</div>',
        '<div class="left sidebar">x</div>',
        "<div id=sidebar>x</div>",
        "<aside><nav><script>x</script></nav></aside>",
        "<svg><title>x</title></svg>",
    ],
)
def test_furniture_is_not_text(furniture):
    document = page(f"<title> A\n page </title><p>one</p>\n{furniture}\n<p>two</p>")
    assert (document.title, document.text) == ("A page", "one\ntwo")


@pytest.mark.parametrize(
    "html",
    [
        "<article><header>news</header></article>",
        "<form><p>news</form>",
        "<header><main>news</main>",
        '<body style="display:none">news',
        '<div class="has-sidebar">news</div>',
    ],
)
def test_content_is_not_taken_for_furniture(html):
    assert page(html).text == "news"


def test_a_page_of_furniture_has_no_text():
    assert not page("<title>t</title><nav>x</nav> &nbsp; ").text


def test_only_a_change_of_title_or_text_changes_the_digest():
    digest = page("<title>T</title><p>Some news</p><input value=1><aside>a</aside>").digest
    assert len(digest) == 8
    assert page("<title>T </title><div>\n So<b>me</b>&nbsp;news<aside>b</aside>").digest == digest
    assert page("<title>U</title><p>Some news</p>").digest != digest
    assert page("<title>T</title><p>Some views</p>").digest != digest


def test_anchors_carry_text_and_labels():
    html = "<a href=/a title=tip> Big\n<b>news</b><img alt=photo></a><area href=/b alt=map>"
    assert page(html).anchors() == [("/a", "Big news tip photo"), ("/b", "map")]


def numbered(template, count):
    return "".join(template.format(number) for number in range(count))


# Parsed as written, most of these take minutes or gigabytes.
HOSTILE = {
    "nested blocks": lambda: "<div>" * 100_000,
    "nested formatting": lambda: numbered("<b id={}>", 100_000),
    "copied formatting": lambda: "<p>" + numbered("<b id={}>", 2000) + "<p>x" * 6000,
    "stray end tags": lambda: "<span>" * 50_000 + "</x>" * 50_000,
    "end tags in comments": lambda: "<div><!--</div>-->" * 100_000,
    "markup in svg": lambda: "<svg><style>" + "<div>" * 100_000 + "</style>",
    "attributes": lambda: "<p " + numbered("a{}=1 ", 100_000) + ">",
    "bare attributes": lambda: '<p x=">" ' + numbered("a{} ", 100_000) + ">",
    "merged attributes": lambda: numbered("<body a{}>", 100_000),
    "tag names": lambda: numbered("<x{0}></x{0}>", 50_000),
}


@pytest.mark.parametrize("kind", HOSTILE)
@pytest.mark.slow
def test_hostile_markup_is_flattened_and_keeps_its_links_and_text(kind):
    html = f"<title>T</title><a href='/first'>a</a>{HOSTILE[kind]()}<a class=x href=/last>end</a>"
    assert b"class" not in tame(html.encode())[-100:]
    document = page(html)
    assert (document.title, document.hrefs) == ("T", ["/first", "/last"])
    assert document.text.endswith("end")


def test_markup_past_the_tag_limit_is_ignored():
    assert tame(b"<" * 10_000_000) == b"<" * MAX_TAGS


def test_a_large_sloppy_page_is_parsed_as_written():
    row = "<tr><td><font color=red><span><a href=/{0} title='a > {0}'>x</a><td><p>y<br></div>"
    html = f"<table>{numbered(row, 5000)}</table>".encode()
    assert tame(html) is html


TAGS = [
    "a href=x",
    "table",
    "td",
    "select",
    "svg",
    "template",
    "frameset",
    "nav",
    "main",
    "title",
    "script",
    "b x",
    "base href",
]
PIECES = [f"<{tag}>".encode() for tag in TAGS] + [b"</a>", b"<!--", b"<meta", b"\0", b"'", b"&#"]


@settings(derandomize=True, deadline=None, database=None, max_examples=500)
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=4)).map(b"".join))
def test_any_bytes_give_a_document(body):
    document = parse(body, URL)
    assert [href for href, _ in document.anchors()] == document.hrefs
    assert bool(document.text) == bool(document.text.encode().strip())
