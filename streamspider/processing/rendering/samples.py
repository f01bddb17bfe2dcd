"""What `render = "auto"` has learnt: whether rendering finds more, by origin and URL shape."""

import struct
from enum import Enum, auto
from typing import NamedTuple, TypeVar

from streamspider.frontier.entries import Flag
from streamspider.frontier.lease import Lease
from streamspider.web.traps.ledger import account_id
from streamspider.web.traps.shapes import shape_of

Value = TypeVar("Value")

_SAMPLE, _MOST_SHAPES = struct.Struct(">IBB"), 48  # as in lua/lib/browser.lua
_IN_VAIN_TO_UNLEARN, _MOST_FAILURES = 20, 3
_SPOT_CHECKS = 50  # one page in so many is rendered all the same
_MOST_NOTED = 10_000


class Choice(Enum):
    PLAIN = auto()
    SPOT_CHECK = auto()
    FIRST_SAMPLE = auto()
    RENDER = auto()


class _Score(NamedTuple):
    gains: int = 0
    in_vain: int = 0  # in a row


class Samples:
    """A claim brings what all workers know. This adds what is still on its way to Redis."""

    def __init__(self) -> None:
        self._own: dict[tuple[str, int], tuple[int, _Score]] = {}  # each with its claim's time
        self._firsts: dict[tuple[str, int], Lease | None] = {}
        self._failures: dict[tuple[str, int], int] = {}

    def choose(self, lease: Lease) -> Choice:
        """Going by the URL alone."""
        was_rendered = lease.payload.render and lease.entry.flags & Flag.REVISIT
        if was_rendered or "#" in lease.url:
            return Choice.RENDER
        scores, score = _scores(lease), self._score(lease)
        if score.gains and score.in_vain < _IN_VAIN_TO_UNLEARN:
            return Choice.RENDER
        if any(each.gains for each in scores.values()):
            wanted = 3
        else:
            wanted = int(len(scores) < _MOST_SHAPES)
        if score.in_vain < wanted:
            return Choice.FIRST_SAMPLE
        is_checked = not int.from_bytes(lease.fingerprint[1:]) % _SPOT_CHECKS
        return Choice.SPOT_CHECK if is_checked else Choice.PLAIN

    def is_being_tried(self, lease: Lease) -> bool:
        """Whether another URL of its shape is the sample, and has yet to give its result."""
        first = self._firsts.get(key := _key(lease))
        if first and first.is_closed:
            self._firsts[key] = first = None
        return first is not None

    def has_been_tried(self, lease: Lease) -> bool:
        """Its shape may give files, errors or pages with no script, and so never a sample."""
        return _key(lease) in self._firsts

    def begin(self, lease: Lease) -> None:
        self._firsts[_key(lease)] = lease
        _trim(self._firsts)

    def note(self, lease: Lease, finds_more: bool) -> None:
        gains, in_vain = self._score(lease)
        score = _Score(gains + 1) if finds_more else _Score(gains, in_vain + 1)
        lease.sample = _key(lease)[1], int(finds_more)
        self._own[_key(lease)] = lease.claim.time, score
        _trim(self._own)

    def note_failure(self, lease: Lease) -> None:
        """A sample that fails says nothing, unless the shape's samples keep failing."""
        failures = self._failures[_key(lease)] = self._failures.get(_key(lease), 0) + 1
        _trim(self._failures)
        if failures >= _MOST_FAILURES:
            self.note(lease, finds_more=False)

    def _score(self, lease: Lease) -> _Score:
        key = _key(lease)
        shared = _scores(lease).get(key[1], _Score())
        time, own = self._own.get(key, (0, shared))
        return max(own, shared) if lease.claim.time < time + 60_000 else shared


def _key(lease: Lease) -> tuple[str, int]:
    """A front page is like no other."""
    shape = "/" if lease.entry.target == "/" else shape_of(lease.url)[0]
    return lease.claim.origin, account_id(shape)


def _scores(lease: Lease) -> dict[int, _Score]:
    return {shape: _Score(*rest) for shape, *rest in _SAMPLE.iter_unpack(lease.claim.samples)}


def _trim(noted: dict[tuple[str, int], Value]) -> None:
    if len(noted) > _MOST_NOTED:
        del noted[next(iter(noted))]
