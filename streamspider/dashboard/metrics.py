"""Each crawl's status as Prometheus metrics. No label grows with a crawl."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamspider.control import Status
from streamspider.control.health import LEVELS, SEVERITIES
from streamspider.dashboard.monitor import Monitor
from streamspider.reasons import OUTCOMES

_PLACES = ("queued", "fetching", "retrying", "scheduled", "failed")


class _Sample(NamedTuple):
    name: str  # a counter's ends in `_total`
    meaning: str
    value: float
    labels: Mapping[str, str] = {}


class StatusCollector(Collector):
    """A crawl that cannot be read has only its health, as an old figure would pass for new."""

    def __init__(self, monitors: Iterable[Monitor]) -> None:
        self._monitors = monitors

    def collect(self) -> Iterable[Metric]:
        families: dict[str, CounterMetricFamily | GaugeMetricFamily] = {}
        for monitor in self._monitors:
            for name, meaning, value, labels in _samples(monitor):
                if name not in families:
                    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
                    families[name] = kind(
                        f"streamspider_{name}", meaning, labels=["crawl", *labels]
                    )
                families[name].add_metric([monitor.name, *labels.values()], value)
        return families.values()


def _samples(monitor: Monitor) -> Iterator[_Sample]:
    health = monitor.health
    yield _Sample("up", "1 if the crawl can be read from Redis.", monitor.is_current)
    severity = SEVERITIES.index(health.level)
    yield _Sample("severity", "0 if the crawl is well, 1 for a warning, 2 if critical.", severity)
    states = {state: state == health.state for state in LEVELS}
    yield from _by_state("health", "1 for the crawl's verdict.", states)
    if monitor.is_current and monitor.status:
        yield from _figures(monitor.status)


def _figures(status: Status) -> Iterator[_Sample]:
    yield _Sample("pages_total", "Pages published.", status.pages)
    yield _Sample("requests_total", "Requests sent.", status.requests)
    yield _Sample("errors_total", "Requests that went wrong.", status.errors)
    for label, reason in OUTCOMES.items():
        labels = {"state": reason.state, "reason": label}
        yield _Sample("outcomes_total", "URLs by fate.", status.reasons.get(label, 0), labels)
    places = {place: getattr(status, place) for place in _PLACES}
    yield from _by_state("urls", "URLs in the frontier, by state.", places)
    yield _Sample("seen_urls", "URLs that the crawl remembers.", status.seen)
    yield _Sample("domains", "Domains that the crawl knows.", status.domains)
    yield from _by_state("troubled_domains", "Domains that are not well.", status.troubled)
    yield _Sample("workers", "Live workers.", len(status.workers))
    troubled = sum(bool(worker.trouble) for worker in status.workers)
    yield _Sample("troubled_workers", "Live workers that are held up.", troubled)
    yield _Sample("finished", "1 if the crawl has no work left.", status.finished)
    yield _Sample("left_urls", "URLs that it has ended without fetching.", status.left)
    found = Counter(proxy.state for proxy in status.proxies)
    proxies = {state: found[state] for state in ("good", "dead", "unchecked")}
    yield from _by_state("proxies", "Proxies, by health.", proxies)


def _by_state(name: str, meaning: str, values: Mapping[str, float]) -> Iterator[_Sample]:
    return (_Sample(name, meaning, value, {"state": state}) for state, value in values.items())
