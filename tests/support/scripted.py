"""Pages whose scripts make their content."""

import json

from tests.support.site import prose

_HELPERS = """
const app = document.getElementById('app');
const say = text => app.appendChild(document.createElement('p')).textContent = text;
const link = href => Object.assign(app.appendChild(document.createElement('a')), {href});
const get = (url, options) => fetch(url, options).then(answer => answer.text());
"""


def shell(script="", head="", body=""):
    """An empty page whose script may call `say`, `link` and `get`."""
    return (
        f"<!doctype html><html><head><title>App</title>{head}</head><body><div id=app></div>"
        f"{body}<script>{_HELPERS}{script}</script></body></html>"
    )


def scripted(site, path, *links, script="", **options):
    """Like `Site.page`, but only a browser sees the text and the links."""
    words = json.dumps(prose(path).split())
    made = f"say({words}.join(' ')); {json.dumps(links)}.forEach(link); {script}"
    site.serve(path, shell(made), **options)


def javascript(site, path, source, **options):
    site.serve(path, source, type="text/javascript", **options)


def data(site, path, text, **options):
    """Any site's page may read it."""
    headers = {"Access-Control-Allow-Origin": "*", **options.pop("headers", {})}
    site.serve(path, text, type="text/plain", headers=headers, **options)
