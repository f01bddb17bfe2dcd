import re

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from tests.support.crawling import ROOT
from tests.support.servers import wait_until

pytestmark = pytest.mark.xdist_group("dashboard")


def test_the_counts_are_those_of_the_sites_and_the_files(live):
    metric = live.dashboard.metric

    def agree():
        requests = sum(len(site.hits) for site in live.sites)
        pages = len(live.crawling.pages)
        return (metric("requests_total"), metric("pages_total")) == (requests, pages)

    wait_until(agree, "the metrics to agree with what happened")
    assert metric("up", crawl="news") == metric("workers") == 1
    assert metric("domains") == 12
    assert metric("outcomes_total", state="failed", reason="http_error") >= 1
    assert metric("outcomes_total", state="failed", reason="timeout") == 0


def test_no_label_names_a_domain_or_a_worker(live):
    labels = {name for sample in live.dashboard.samples() for name in sample.labels}
    assert labels == {"crawl", "state", "reason"}


def test_openmetrics_is_given_to_who_asks(live):
    response = live.dashboard.ask("/metrics", Accept="application/openmetrics-text; version=1.0.0")
    assert response.headers.get_content_type() == "application/openmetrics-text"
    assert "streamspider_pages" in {f.name for f in text_string_to_metric_families(response.text)}


def test_the_docs_list_each_metric_with_its_type(live):
    served = re.findall(r"# TYPE (\w+) (\w+)", live.dashboard.ask("/metrics").text)
    manual = (ROOT / "docs/dashboard.md").read_text(encoding="utf-8")
    assert sorted(served) == sorted(re.findall(r"\| `(streamspider_\w+)` \| (\w+) \|", manual))
