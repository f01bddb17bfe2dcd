"""The webs that `benchmarks.rendering` crawls: single-page applications, and ordinary sites."""

import random
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from tests.support import testweb
from tests.support.site import Site, prose

LATENCY = 0.05
_FANOUT = 6
_LASTING = {"Cache-Control": "max-age=3600"}
_STYLE = """
body { font: 16px/1.5 sans-serif; margin: 0 auto; max-width: 60em }
nav ul { display: flex; gap: 1em; list-style: none }
.card { border: 1px solid #ccc; margin: 1em 0; padding: 1em }
#consent { background: #eee; bottom: 0; position: fixed }
"""
# It changes the page a little, as most sites' scripts do, and adds nothing worth having.
_SCRIPT = """
document.querySelector("nav button").onclick = () => document.body.classList.toggle("menu-open");
document.querySelector("footer time").textContent = new Date().getFullYear();
document.body.insertAdjacentHTML(
  "beforeend", '<div id="consent">This site uses cookies. <button>Accept</button></div>');
"""
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8"><title>{title}</title><link rel="stylesheet" href="/static/site.css">
<script>window.dataLayer = [{{ page: {number} }}];</script>
<script defer src="/static/site.js"></script>
</head>
<body>
<nav><button>Menu</button><ul>{menu}</ul></nav>
<main><h1>{title}</h1><p>{sentence}</p>{blocks}<ul>{links}</ul></main>
<footer>© <time></time><noscript>Comments need JavaScript.</noscript></footer>
</body>
</html>
"""


@dataclass
class Web:
    sites: list[Site]
    sentences: dict[str, str]  # for each page's URL, what no other page of its site shows

    @property
    def requests(self):
        return sum(len(site.hits) for site in self.sites)


@contextmanager
def serving(contents):
    """Each of `contents` has `serve(site)` and `sentences`, and gets an address of its own."""
    with ExitStack() as stack:
        web = Web([], {})
        for number, content in enumerate(contents):
            site = Site(testweb.address(number), latency=LATENCY)
            stack.callback(site.stop)
            content.serve(site)
            web.sites.append(site)
            web.sentences |= {site.url(path): text for path, text in content.sentences.items()}
        yield web


class OrdinarySite:
    """Pages that the server renders, of five URL shapes and from one paragraph to twenty."""

    def __init__(self, seed, pages):
        self._seed, self._text = seed, testweb.Web(hosts=1, pages=pages, port=0)
        paths = ["/", *map(self._path, range(1, pages))]
        self.sentences = {path: f"{prose(f'{n} {seed}')}." for n, path in enumerate(paths)}

    def serve(self, site):
        site.serve("/static/site.css", _STYLE, type="text/css", headers=_LASTING)
        site.serve("/static/site.js", _SCRIPT, type="text/javascript", headers=_LASTING)
        rng, paths = random.Random(self._seed), list(self.sentences)
        for number, (path, sentence) in enumerate(self.sentences.items()):
            children = paths[number * _FANOUT + 1 : (number + 1) * _FANOUT + 1]
            page = _PAGE.format(
                title=" ".join(rng.choices(self._text.words, k=4)),
                number=number,
                sentence=sentence,
                menu=self._links(paths[: _FANOUT + 1], rng),
                blocks="".join(rng.choices(self._text.blocks, k=rng.randint(1, 20))),
                links=self._links(children + rng.choices(paths, k=5), rng),
            )
            site.serve(path, page)

    def _path(self, number):
        word = self._text.words[number % len(self._text.words)]
        shapes = (
            f"/news/2024/{number % 12 + 1:02}/{word}-{number}",
            f"/products/{number}",
            f"/topics/{word}{number}/",
            f"/view.php?id={number}",
            f"/help/{number}-{word}.html",
        )
        return shapes[number % len(shapes)]

    def _links(self, paths, rng):
        words = self._text.words
        return "".join(f'<li><a href="{path}">{rng.choice(words)}</a></li>' for path in paths)
