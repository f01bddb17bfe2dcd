"""When to fetch a page again: about as often as it has been seen to change."""

import math
import struct

# Changes seen and seconds watched, both fading.
_HISTORY = struct.Struct("<ff")
#: The weight that the past keeps at each visit, so that a page may change its habits.
MEMORY = 0.85
#: The gap as a share of the mean time between changes.
EAGERNESS = 0.7
#: One quiet visit is weak evidence: a gap is at most this many times the one before.
GROWTH = 2.0


def next_visit(
    history: bytes, changed: bool, elapsed: float, expire: float, max_expire: float | None
) -> tuple[float, bytes]:
    """Return the seconds until the next fetch, and the history to pass in then.

    `elapsed` is the real time since the last fetch, or 0 at the first. The gap starts at `expire`,
    and stays there if `max_expire` is not above it or `expire` is negative (never again).
    """
    if max_expire is None or max_expire <= expire or expire < 0:
        return expire, b""
    if elapsed <= 0:
        return expire, history
    changes, watched = _HISTORY.unpack(history) if len(history) == _HISTORY.size else (0.0, 0.0)
    exposure = elapsed
    if changed:
        # Only the time up to the first change counts, which is expected well before the visit.
        expected = elapsed * (changes + 1) / (watched + elapsed / 2)
        exposure *= 1 / expected - 1 / math.expm1(min(expected, 50)) if expected > 1e-6 else 0.5
    changes = changes * MEMORY + changed
    watched = watched * MEMORY + exposure
    gap = EAGERNESS * watched / changes if changes > 1e-3 else math.inf
    usual = watched * (1 - MEMORY)  # So that a forced early fetch does not start the climb anew.
    gap = min(gap, GROWTH * max(elapsed, usual), max_expire)
    return max(gap, expire), _HISTORY.pack(changes, watched)
