"""The dashboard behind a real nginx and under a real Prometheus, set up as the manual says."""

import re

import pytest
import yaml
from playwright.sync_api import expect

from tests.dashboard.serving import TOKEN, Dashboard
from tests.dashboard.steps import command
from tests.support.crawling import ROOT
from tests.support.servers import wait_until
from tests.support.servers.monitoring import Nginx, Prometheus

pytestmark = pytest.mark.xdist_group("dashboard")


def example(language):
    manual = (ROOT / "docs/dashboard.md").read_text(encoding="utf-8")
    return re.search(f"```{language}\n(.*?)```", manual, re.S)[1]


def test_the_page_steers_a_crawl_from_behind_tls(open_page, crawl, redis_server, site, tmp_path):
    command(crawl, "apply", crawl.file(seeds=[site.url()]))
    crawl.env["STREAMSPIDER_DASHBOARD_HOSTS"] = "crawl.test"
    dashboard = Dashboard(crawl, TOKEN)
    location = example("nginx").replace("8780", str(dashboard.port))
    with Nginx(tmp_path / "nginx", "crawl.test", location) as proxy:
        address = f"https://crawl.test:{proxy.port}/crawler/#token={TOKEN}"
        page = open_page(address, ignore_https_errors=True)
        page.get_by_role("button", name="Pause").click()
        expect(page.locator("#crawl-state")).to_have_text("Paused")
        assert dashboard.site(site.address)["paused"]
        dashboard.process.stop()
        expect(page.locator("#crawl-note")).to_contain_text("status 502")


def test_prometheus_scrapes_it_and_can_evaluate_the_alerts(live, tmp_path):
    (token := tmp_path / "token").write_text(TOKEN)
    text = example("yaml").replace("/etc/prometheus/streamspider-token", str(token))
    config = yaml.safe_load(text.replace("dashboard:8780", f"127.0.0.1:{live.dashboard.port}"))
    with Prometheus(tmp_path, config | {"global": {"scrape_interval": "1s"}}) as prometheus:
        [(labels, domains)] = wait_until(
            lambda: prometheus.query("streamspider_domains"), "a scrape"
        )
        assert (labels["crawl"], domains) == ("news", 12)
        assert len(prometheus.query("streamspider_health == 1")) == 1
        for alert in example("promql").splitlines():
            assert prometheus.query(alert.partition("#")[0]) is not None, alert
