"""What `render = "auto"` has learnt: whether rendering finds more, by origin and URL shape."""

import struct
from collections.abc import Iterable
from enum import Enum, auto
from typing import Any, NamedTuple

from streamspider.frontier.entries import Flag
from streamspider.frontier.lease import Lease
from streamspider.web.traps.ledger import account_id
from streamspider.web.traps.shapes import shape_of
from streamspider.web.urls import split

_SAMPLE, _MOST_SCORES = struct.Struct(">IBB"), 64  # as in lua/lib/browser.lua
_IN_VAIN_TO_TRUST, _IN_VAIN_TO_UNLEARN, _MOST_FAILURES = 2, 20, 3
_SPOT_CHECKS = 100  # one page in so many is rendered all the same
_MOST_NOTED, _LONGEST_ON_ITS_WAY = 2000, 60_000


class Choice(Enum):
    PLAIN = auto()
    SPOT_CHECK = auto()
    FIRST_SAMPLE = auto()
    RENDER = auto()


class _Score(NamedTuple):
    gains: int = 0
    in_vain: int = 0  # in a row

    @property
    def is_gainful(self) -> bool:
        return bool(self.gains) and self.in_vain < _IN_VAIN_TO_UNLEARN


_Scores = dict[int, _Score]


class Samples:
    """Keeps a score for each shape, and for each template: see `template_of`.

    A claim brings what all workers know. This adds what is still on its way to Redis.
    """

    def __init__(self) -> None:
        self._own: dict[str, tuple[int, _Scores]] = {}  # by origin, with the last claim's time
        self._trials: dict[str, Lease] = {}  # by origin, the last URL to be a first sample
        self._failures: dict[tuple[str, int], int] = {}  # for each shape that has been tried

    def choose(self, lease: Lease, template: str | None = None) -> Choice:
        """Without a template, it goes by the URL alone."""
        was_rendered = lease.payload.render and lease.entry.flags & Flag.REVISIT
        if was_rendered or "#" in lease.url:
            return Choice.RENDER
        scores = self._scores(lease)
        shape = scores.get(_shape_id(lease), _Score())
        own = None if template is None else scores.get(account_id(template), _Score())
        if shape.is_gainful or (own and own.is_gainful):
            return Choice.RENDER
        has_gained = any(each.gains for each in scores.values())
        if shape.in_vain < (3 if has_gained else len(scores) < _MOST_SCORES):
            if has_gained or not own or own.in_vain < _IN_VAIN_TO_TRUST:
                return Choice.FIRST_SAMPLE
            self._note(lease, False, _shape_id(lease))
        is_new = own == _Score() and len(scores) < _MOST_SCORES // 2
        is_checked = is_new or not int.from_bytes(lease.fingerprint[1:]) % _SPOT_CHECKS
        return Choice.SPOT_CHECK if is_checked else Choice.PLAIN

    def is_trial_open(self, lease: Lease) -> bool:
        """Whether a first sample of its origin has yet to give its result."""
        trial = self._trials.get(lease.claim.origin)
        return bool(trial and not trial.is_closed)

    def gives_no_sample(self, lease: Lease) -> bool:
        """Whether its shape's trial brought a file, an error or a page with no script."""
        shape = _shape_id(lease)
        return (lease.claim.origin, shape) in self._failures and shape not in self._scores(lease)

    def begin_trial(self, lease: Lease) -> None:
        self._trials = {name: each for name, each in self._trials.items() if not each.is_closed}
        self._trials[lease.claim.origin] = lease
        self._count_failures(lease, 0)

    def note(self, lease: Lease, template: str, finds_more: bool) -> None:
        self._note(lease, finds_more, _shape_id(lease), account_id(template))

    def note_failure(self, lease: Lease, template: str) -> None:
        """A sample that fails says nothing, unless the shape's samples keep failing."""
        if self._count_failures(lease, 1) >= _MOST_FAILURES:
            self.note(lease, template, finds_more=False)

    def _count_failures(self, lease: Lease, more: int) -> int:
        key = lease.claim.origin, _shape_id(lease)
        count = self._failures[key] = self._failures.get(key, 0) + more
        _trim(self._failures)
        return count

    def _note(self, lease: Lease, finds_more: bool, *ids: int) -> None:
        scores = self._scores(lease)
        for each in ids:
            gains, in_vain = scores.pop(each, _Score())
            scores[each] = _Score(gains + 1) if finds_more else _Score(gains, in_vain + 1)
        lease.sample = int(finds_more), *ids
        self._own[lease.claim.origin] = lease.claim.time, dict([*scores.items()][-_MOST_SCORES:])
        _trim(self._own)

    def _scores(self, lease: Lease) -> _Scores:
        stored = _SAMPLE.iter_unpack(lease.claim.samples)
        scores = {key: _Score(*rest) for key, *rest in stored}
        time, own = self._own.get(lease.claim.origin, (0, {}))
        if lease.claim.time < time + _LONGEST_ON_ITS_WAY:
            scores |= {key: max(score, scores.get(key, score)) for key, score in own.items()}
        return scores


def rendering_by_shape(samples: bytes, urls: Iterable[str]) -> dict[str, bool]:
    """Whether each sampled shape of these URLs needs a browser, by their origin's `samples`."""
    scores = {key: _Score(*rest) for key, *rest in _SAMPLE.iter_unpack(samples)}
    ids = {shape: account_id(shape) for shape in map(_shape, urls)}
    return {shape: scores[key].is_gainful for shape, key in ids.items() if key in scores}


def _shape(url: str) -> str:
    """A front page is like no other."""
    return "/" if split(url)[1] == "/" else shape_of(url)[0]


def _shape_id(lease: Lease) -> int:
    return account_id(_shape(lease.url))


def _trim(noted: dict[Any, Any]) -> None:
    if len(noted) > _MOST_NOTED:
        del noted[next(iter(noted))]
