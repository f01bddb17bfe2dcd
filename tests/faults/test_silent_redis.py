"""An external Redis that keeps its connections, and does not answer."""

import os
import signal

import pytest

from streamspider.frontier.admin.inspection import describe_domains
from streamspider.frontier.admin.steering import set_paused
from streamspider.frontier.connection import Outage
from streamspider.frontier.redis_node import Node
from tests.control.operating import Operator
from tests.dashboard.serving import Dashboard
from tests.frontier.driving import Driver
from tests.support.relay import Relay
from tests.support.servers import wait_until


def test_the_dashboard_names_it_and_recovers_on_new_connections(crawl, redis_server, site):
    Operator(crawl)("apply", crawl.file(seeds=[site.url()]))
    with Relay(redis_server.port) as relay:
        crawl.env["REDIS_URL"] = f"redis://127.0.0.1:{relay.port}/0"
        dashboard = Dashboard(crawl)
        assert dashboard.metric("up") == 1
        relay.silence()
        wait_until(lambda: dashboard.metric("up") == 0, "the outage in the metrics")
        assert f":{relay.port}" in dashboard.json("/api/overview")["health"]["summary"]
        refusal = dashboard.ask("/api/pause", {"domain": site.address})
        assert (refusal.status, "Nothing was changed" in refusal.text) == (503, True)
        relay.mend()
        wait_until(lambda: dashboard.metric("up") == 1, "the recovery")
        assert not dashboard.site(site.address)["paused"]


def test_a_write_that_has_failed_is_not_made_when_redis_wakes(redis_server, monkeypatch):
    def freezing_first(*arguments):
        os.kill(redis_server.pid, signal.SIGSTOP)
        return run(*arguments)

    with Driver(f"{redis_server.url}?socket_timeout=1") as driver:
        frontier, run = driver.create().frontier, Node.run
        driver.connection.expires_writes = True
        driver.run(set_paused(frontier, "a.test", False))  # so that Redis has the script
        with monkeypatch.context() as patch, pytest.raises(Outage):
            patch.setattr(Node, "run", freezing_first)
            driver.run(set_paused(frontier, "a.test", True))
        os.kill(redis_server.pid, signal.SIGCONT)
        assert not driver.run(describe_domains(frontier, ["a.test"]))[0].paused
