"""Runs a real dashboard, and asks it things over HTTP."""

import json
import re
import sys
from http.client import HTTPConnection
from urllib.parse import quote, urlencode

from prometheus_client.parser import text_string_to_metric_families

TOKEN = "correct+horse/battery="
MARKUP = "<img/src=x/onerror=window.injected=1>"
ARTICLE = """<!doctype html><meta charset=utf-8><title>绿茶 &lt;b&gt;news</title>
<main><h1>Green tea</h1><p>Leaves are <b>steamed</b> soon after they are picked, and then dried.
<p>&lt;img src="{site}/loaded" onerror="window.injected=1"&gt; <img src="{site}/loaded">
<script>window.injected=1</script></main>"""
STREAMSPIDER = [sys.executable, "-c", "from streamspider.cli import main; main()"]


class QuotingMiddleware:
    """The crawler's own errors never quote a site, but those of a user's code may."""

    def process_response(self, request, response):
        if MARKUP.encode() in response.body:
            raise ValueError(response.body.decode())
        return response


class Dashboard:
    def __init__(self, crawling, token=""):
        self.token = token
        self.process = crawling.spawn([*STREAMSPIDER, "dashboard", "--port=0", f"--token={token}"])
        self.process.await_log("Dashboard: http://")
        self.port = int(re.search(r"Dashboard: http://127\.0\.0\.1:(\d+)/", self.process.log)[1])
        self.url = f"http://127.0.0.1:{self.port}/"

    def address(self, **keys):
        """Of a view, with the token."""
        return f"{self.url}#{urlencode(keys | {'token': self.token}, quote_via=quote)}"

    def ask(self, path, body=None, **headers):
        """The response, with `text`. A header given as None is left out."""
        headers = {
            "Authorization": f"Bearer {self.token}" if self.token else None,
            "Content-Type": "application/json",
            **{name.replace("_", "-"): value for name, value in headers.items()},
        }
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(
                "GET" if body is None else "POST",
                path,
                json.dumps(body) if isinstance(body, dict) else body,
                {name: value for name, value in headers.items() if value is not None},
            )
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def json(self, path, body=None):
        response = self.ask(path, body)
        assert response.status == 200, response.text
        return json.loads(response.text)

    def site(self, domain):
        [site] = (
            each for each in self.json(f"/api/sites?search={domain}") if each["domain"] == domain
        )
        return site

    def samples(self):
        families = text_string_to_metric_families(self.ask("/metrics").text)
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        """None if there is no such sample."""
        for sample in self.samples():
            if sample.name == f"streamspider_{name}" and labels.items() <= sample.labels.items():
                return sample.value
        return None
