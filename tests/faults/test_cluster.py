"""Crawls on real clusters of three masters."""

import time

import pytest

from tests.support.servers import HOST, RedisCluster, wait_until


@pytest.fixture
def cluster(tmp_path, crawl):
    with RedisCluster(tmp_path / "cluster") as cluster:
        crawl.env["REDIS_URL"] = cluster.nodes[1].url
        yield cluster


def states_on(node):
    with node.client() as client:
        return client.keys("ss:*:state")


def move_slot(key, source, target):
    """What `redis-cli --cluster reshard` does, slowly enough for workers to meet each stage."""
    with source.client() as old, target.client() as new:
        slot = old.execute_command("CLUSTER", "KEYSLOT", key)
        old_id, new_id = (client.execute_command("CLUSTER", "MYID") for client in (old, new))
        new.execute_command("CLUSTER", "SETSLOT", slot, "IMPORTING", old_id)
        old.execute_command("CLUSTER", "SETSLOT", slot, "MIGRATING", new_id)
        while keys := old.execute_command("CLUSTER", "GETKEYSINSLOT", slot, 2):
            old.execute_command("MIGRATE", HOST, target.port, "", 0, 5000, "KEYS", *keys)
            time.sleep(0.05)
        for client in (new, old):
            client.execute_command("CLUSTER", "SETSLOT", slot, "NODE", new_id)


def test_workers_come_and_go_and_each_page_comes_once(cluster, crawl, new_web):
    web = new_web(40, 800, latency=0.05)
    file = crawl.file(**web.rules(limitation=4, interval=1))
    first = crawl.start(config=file)
    web.await_served(50)
    second = crawl.start(name="test")
    second.await_log("Crawling")
    first.stop()
    second.wait()
    assert crawl.urls == web.urls
    assert web.most_open() == 1
    assert web.most_within(1) <= 4
    assert [len(states_on(node)) for node in cluster.nodes] == [4, 4, 4]
    assert "WARNING" not in first.log + second.log


def test_a_partition_moves_to_another_node_in_mid_crawl(cluster, crawl, new_web):
    web = new_web(40, 800, latency=0.1)
    worker = crawl.start(config=crawl.file(**web.rules()))
    web.await_served(100)
    move_slot(states_on(cluster.nodes[0])[0], *cluster.nodes[:2])
    worker.wait()
    assert sorted(set(crawl.urls)) == web.urls
    assert [len(states_on(node)) for node in cluster.nodes] == [3, 5, 4]
    assert web.most_open() == 1


def test_an_idle_cluster_is_hardly_asked_anything(cluster, crawl, site):
    def scripts_run():
        clients = (node.client() for node in cluster.nodes)
        return sum(client.info("commandstats")["cmdstat_evalsha"]["calls"] for client in clients)

    site.page("/")
    worker = crawl.start(seeds=site.url(), mode="continuous")
    wait_until(lambda: crawl.pages, "the page")
    before, start = scripts_run(), time.monotonic()
    wait_until(lambda: scripts_run() >= before + 75, "75 more scripts")
    # Two beats a second, and for each of twelve partitions a poll, a sweep and a census.
    assert 75 / (time.monotonic() - start) < 15
    worker.stop()


def test_a_replica_takes_over_in_mid_crawl(tmp_path, crawl, new_web):
    web = new_web(40, 800, latency=0.1)
    with RedisCluster(tmp_path / "cluster", replicas=1, password="p@ss:word") as cluster:
        crawl.env["REDIS_URL"] = cluster.url
        worker = crawl.start(config=crawl.file(lease=3, **web.rules(limitation=5, interval=1)))
        web.await_served(200)
        cluster.nodes[0].kill()
        worker.wait()
        assert cluster.nodes[3] in cluster.masters()
    assert sorted(set(crawl.urls)) == web.urls
    assert web.most_open() == 1
    assert web.most_within(1) <= 5
    assert "Redis is back" in worker.log
    assert "ss:word" not in worker.log
