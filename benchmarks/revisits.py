"""Ninety simulated days of re-crawling: the adaptive policy against a fixed interval.

Pages change at random (Poisson), with mean intervals log-uniform from an hour to 30 days, which
are also the policy's bounds. The fixed interval is chosen to make the same number of fetches.
"""

import random
from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise

from streamspider.strategies.revisit import next_visit

HOUR = 3600.0
DAY = 24 * HOUR
SHORTEST, LONGEST, DURATION = HOUR, 30 * DAY, 90 * DAY


@dataclass
class Outcome:
    fetches: int
    #: Fetches that found the page changed.
    caught: int
    #: The share of the time for which a copy differed from its page.
    stale: float
    #: How long a copy had been out of date, in hours, averaged over all the time.
    age: float


def change_times(rng: random.Random) -> list[float]:
    rate = 1 / (SHORTEST * (LONGEST / SHORTEST) ** rng.random())
    times = [rng.expovariate(rate)]
    while times[-1] < DURATION:
        times.append(times[-1] + rng.expovariate(rate))
    return times


def adaptive_visits(changes: list[float]) -> list[float]:
    visits = [0.0]
    gap, history = next_visit(b"", False, 0, SHORTEST, LONGEST)
    while (now := visits[-1] + gap) < DURATION:
        changed = changes[bisect_right(changes, visits[-1])] <= now
        visits.append(now)
        gap, history = next_visit(history, changed, gap, SHORTEST, LONGEST)
    return visits


def measure(pages: list[list[float]], schedules: list[list[float]]) -> Outcome:
    caught, stale, age = 0, 0.0, 0.0
    for changes, visits in zip(pages, schedules, strict=True):
        for last, now in pairwise([*visits, DURATION]):
            behind = max(now - changes[bisect_right(changes, last)], 0)
            caught += behind > 0 and now < DURATION
            stale += behind
            age += behind**2 / 2
    total = DURATION * len(pages)
    return Outcome(sum(map(len, schedules)), caught, stale / total, age / total / HOUR)


def simulate(page_count: int = 1000, seed: int = 0) -> dict[str, Outcome]:
    rng = random.Random(seed)
    pages = [change_times(rng) for _ in range(page_count)]
    adaptive = measure(pages, [adaptive_visits(changes) for changes in pages])
    each, spare = divmod(adaptive.fetches, page_count)
    counts = [each + (page < spare) for page in range(page_count)]
    fixed = [[DURATION * visit / count for visit in range(count)] for count in counts]
    return {"adaptive": adaptive, "fixed": measure(pages, fixed)}


def main() -> None:
    outcomes = simulate()
    print(f"{'policy':<10}{'fetches':>10}{'changes caught':>16}{'time stale':>12}{'mean age':>11}")
    for name, each in outcomes.items():
        print(f"{name:<10}{each.fetches:>10}{each.caught:>16}{each.stale:>12.1%}{each.age:>9.1f} h")
    ratio = outcomes["adaptive"].caught / outcomes["fixed"].caught
    print(f"The adaptive policy catches {ratio:.2f} times as many changes.")


if __name__ == "__main__":
    main()
