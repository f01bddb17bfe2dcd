"""Proof that a worker which fetches nothing is running all the same."""

from tests.support.servers import wait_until


def await_heartbeats(redis_server, count):
    """Wait until the only worker of the only crawl has reported so many more times."""

    def has_reported():
        reports.update(client.hvals(roster))  # Each report has its time in it.
        return len(reports) > count

    with redis_server.client() as client:
        [roster], reports = client.keys("ss:*:workers"), set()
        wait_until(has_reported, f"{count} heartbeats")
