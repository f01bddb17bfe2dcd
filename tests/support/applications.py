"""Real single-page applications, from npm: docsify, React and Vue.

    application = Applications(folder).docsify(pages=12)
    application.serve(site)

Their pages form a tree, so most have one link to them. Nothing refers to another host.
"""

import json
import mimetypes
import re
import subprocess
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from urllib.parse import quote, unquote

from tests.support.site import Answer, prose
from tests.support.system import require_program

# These run on Node.js 18, which Debian 12 has.
_PACKAGES = (
    "docsify@4.13.1",
    "esbuild@0.25.9",
    "react@19.1.1",
    "react-dom@19.1.1",
    "react-router-dom@6.30.1",
    "vue@3.5.18",
    "vue-router@4.5.1",
)
_FANOUT = 4
_LOGO = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><circle r="40"/></svg>'
_STYLE = "body { font: 16px/1.5 sans-serif; margin: 2em auto; max-width: 40em }"

_DOCSIFY_SHELL = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8"><title>Handbook</title><link rel="stylesheet" href="/lib/vue.css">
</head>
<body>
<div id="app"></div>
<script>window.$docsify = { name: "Handbook", loadSidebar: true, subMaxLevel: 2 }</script>
<script src="/lib/docsify.min.js"></script>
</body>
</html>
"""
_DOCSIFY_PAGE = """# {title}

{sentence}

![Logo](/images/logo.svg)

## Usage

```python
print({number})
```

| Option | Default |
|---|---|
| size | {number} |

## See also

{links}
"""

_BUNDLE_SHELL = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8"><title>{title}</title><link rel="stylesheet" href="/assets/style.css">
<script type="module" src="/assets/main.js"></script>
</head>
<body>
<noscript>You need to enable JavaScript to run this app.</noscript>
<div id="{root}"></div>
</body>
</html>
"""

_REACT = {
    "main.jsx": """
import { lazy, Suspense, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter, Link, Route, Routes, useParams } from "react-router-dom";

const Article = lazy(() => import("./article.jsx"));

function Page() {
  const { number = 0 } = useParams();
  const [page, setPage] = useState();
  useEffect(() => {
    fetch(`/api/${number}.json`).then((answer) => answer.json()).then(setPage);
  }, [number]);
  const waiting = <p>Loading…</p>;
  return page ? <Suspense fallback={waiting}><Article {...page} /></Suspense> : waiting;
}

createRoot(document.getElementById("root")).render(
  <BrowserRouter>
    <nav><img src="/images/logo.svg" alt="" /><Link to="/">Home</Link></nav>
    <Routes>
      <Route path="/" element={<Page />} />
      <Route path="/products/:number" element={<Page />} />
      <Route path="/help/topics/:number" element={<Page />} />
      <Route path="*" element={<p>Not found</p>} />
    </Routes>
  </BrowserRouter>,
);
""",
    "article.jsx": """
import { useEffect } from "react";
import { Link } from "react-router-dom";

export default function Article({ title, sentence, links }) {
  useEffect(() => { document.title = title; }, [title]);
  return (
    <article>
      <h1>{title}</h1>
      <p>{sentence}</p>
      <ul>{links.map(({ to, text }) => <li key={to}><Link to={to}>{text}</Link></li>)}</ul>
    </article>
  );
}
""",
}

_VUE = {
    "main.js": """
import { createApp, h, ref, watchEffect } from "vue";
import { createRouter, createWebHashHistory, RouterLink, RouterView } from "vue-router";

const link = ({ to, text }) => h(RouterLink, { to }, () => text);

const Page = {
  props: { number: { default: "0" } },
  setup(props) {
    const page = ref();
    watchEffect(async () => {
      page.value = await (await fetch(`/api/${props.number}.json`)).json();
      document.title = page.value.title;
    });
    return () => page.value
      ? h("article", [
          h("h1", page.value.title),
          h("p", page.value.sentence),
          h("ul", page.value.links.map((each) => h("li", link(each)))),
        ])
      : h("p", "Loading…");
  },
};

const routes = [
  { path: "/", component: Page },
  { path: "/notes/:number", component: Page, props: true },
  { path: "/latest", redirect: "/notes/1" },
  { path: "/:rest(.*)", component: () => h("p", "Not found") },
];
const menu = [{ to: "/", text: "Home" }, { to: "/latest", text: "Latest" }];
createApp(() => [h("nav", menu.map(link)), h(RouterView)])
  .use(createRouter({ history: createWebHashHistory(), routes }))
  .mount("#app");
""",
}


@dataclass
class Application:
    """URLs here are a path and perhaps a `#/route`, percent-encoded. The front page is "/"."""

    files: dict[str, bytes | str]
    sentences: dict[str, str]  # for each page's URL, what no other page shows
    selector: str  # matches once a page's content is there
    redirects: dict[str, str] = field(default_factory=dict)
    history_routes: bool = False

    def serve(self, site):
        """Answer every path for which the site has no route of its own."""
        site.fallback = self._answer

    def _answer(self, hit):
        path = unquote(hit.path.partition("?")[0])
        if path == "/" or (self.history_routes and not PurePosixPath(path).suffix):
            path = "/index.html"
        if path not in self.files:
            return Answer("not found", 404, type="text/plain")
        kind = mimetypes.guess_type(path)[0] or "text/plain"
        # As a static host does it: what a build made may be kept, and content may not.
        lasting = path.startswith(("/assets/", "/lib/", "/images/"))
        headers = {"Cache-Control": "max-age=3600" if lasting else "no-cache"}
        return Answer(self.files[path], type=kind, headers=headers)


class Applications:
    """Installs the packages into `folder`, unless they are there. `pages` counts the front page."""

    def __init__(self, folder):
        self._folder, self._modules = folder, folder / "node_modules"
        require_program("node", package="nodejs")
        installed = folder / "installed.txt"
        if not installed.exists() or installed.read_text() != " ".join(_PACKAGES):
            folder.mkdir(parents=True, exist_ok=True)
            options = ("--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund")
            command = [require_program("npm"), "install", "--prefix", folder, *options, *_PACKAGES]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            installed.write_text(" ".join(_PACKAGES))

    def docsify(self, pages):
        """Hash routes. Every third page is linked to by a heading, as `#/route?id=usage`.

        As any docsify site does, it looks for a `_sidebar.md` in each folder above a page.
        """
        sources = [_markdown_path(number) for number in range(pages)]
        routes = [source.removesuffix(".md").removesuffix("README") for source in sources]
        sentences = _sentences("docsify", (f"/#{quote(route)}" for route in routes))

        # A link to README.md would give the folder's page a second URL.
        targets = [source.removesuffix("README.md") for source in sources]

        def links(numbers):
            return "\n".join(
                f"- [{_title(n)}]({targets[n]}{'?id=usage' if n % 3 == 2 else ''})" for n in numbers
            )

        library = self._modules / "docsify/lib"
        theme = (library / "themes/vue.css").read_text()
        files = {
            "/index.html": _DOCSIFY_SHELL,
            "/lib/docsify.min.js": (library / "docsify.min.js").read_bytes(),
            "/lib/vue.css": re.sub(r"@import url\(.*?\);", "", theme),
            "/images/logo.svg": _LOGO,
            "/_sidebar.md": links([0, *_children(0, pages)]),
        }
        for number, sentence in enumerate(sentences.values()):
            text = _DOCSIFY_PAGE.format(
                title=_title(number),
                sentence=sentence,
                number=number,
                links=links([*_children(number, pages), 0]),
            )
            # docsify looks for an image from the page's folder, even if its path begins with "/".
            up = "../" * (sources[number].count("/") - 1)
            files[sources[number]] = text.replace("(/images/", f"({up}images/")
        return Application(files, sentences, "#main h1")

    def react(self, pages):
        """History routes. A page loads its JSON, and only then the chunk that shows it."""
        routes = [f"/products/{n}" if n % 3 else f"/help/topics/{n}" for n in range(pages)]
        sentences = _sentences("react", routes)
        shell = _BUNDLE_SHELL.format(title="Shop", root="root")
        files = {"/index.html": shell, **self._react_bundle, **_api(routes, sentences)}
        return Application(files, sentences, "article h1", history_routes=True)

    def vue(self, pages):
        """Hash routes. Every page links to `#/latest`, which redirects to the second page."""
        routes = [f"/notes/{number}" for number in range(pages)]
        sentences = _sentences("vue", (f"/#{route}" for route in routes))
        shell = _BUNDLE_SHELL.format(title="Notes", root="app")
        files = {"/index.html": shell, **self._vue_bundle, **_api(routes, sentences)}
        return Application(files, sentences, "article h1", {"/#/latest": "/#/notes/1"})

    @cached_property
    def _react_bundle(self):
        return self._bundle("react", _REACT, "--jsx=automatic")

    @cached_property
    def _vue_bundle(self):
        flags = ("OPTIONS_API", "PROD_DEVTOOLS", "PROD_HYDRATION_MISMATCH_DETAILS")
        return self._bundle("vue", _VUE, *(f"--define:__VUE_{flag}__=false" for flag in flags))

    def _bundle(self, name, sources, *options):
        """The files of a production build. The first source is the entry point."""
        folder = self._folder / name
        folder.mkdir(exist_ok=True)
        for file, text in sources.items():
            (folder / file).write_text(text, encoding="utf-8")
        command = [self._modules / ".bin/esbuild", next(iter(sources)), "--outdir=assets", *options]
        command += ["--bundle", "--minify", "--splitting", "--format=esm", "--log-level=error"]
        subprocess.run(command, check=True, cwd=folder)
        built = {f"/assets/{file.name}": file.read_bytes() for file in folder.glob("assets/*")}
        return built | {"/assets/style.css": _STYLE, "/images/logo.svg": _LOGO}


def _title(number):
    return f"Page {number}" if number else "Home"


def _children(number, pages):
    return range(number * _FANOUT + 1, min((number + 1) * _FANOUT + 1, pages))


def _sentences(name, urls):
    _, *inner = urls
    return {url: f"{prose(f'{number} {name}')}." for number, url in enumerate(["/", *inner])}


def _markdown_path(number):
    if number < 2:
        return ("/README.md", "/guide/README.md")[number]
    shapes = ("/topic-{}.md", "/guide/step-{}.md", "/指南/第{}章.md", "/guide/advanced/note-{}.md")
    return shapes[number % len(shapes)].format(number)


def _api(routes, sentences):
    def page(number, sentence):
        links = [{"to": routes[n], "text": _title(n)} for n in _children(number, len(routes))]
        return json.dumps({"title": _title(number), "sentence": sentence, "links": links})

    return {f"/api/{n}.json": page(n, sentence) for n, sentence in enumerate(sentences.values())}
