"""Times and durations in the forms that people and programs give them."""

import time
from contextlib import suppress
from datetime import date, datetime, timedelta

from streamspider.errors import InputError
from streamspider.rules import parse_duration
from streamspider.rules.error_text import quoted

Duration = float | str | timedelta
Time = date | Duration

# No duration is this long, and both are in 2001.
_EARLIEST_EPOCH_SECONDS, _EARLIEST_EPOCH_MILLISECONDS = 10**9, 10**12
_LATEST_TIME = 2**47  # the frontier keeps times in six bytes


def seconds_in(duration: Duration) -> float:
    return parse_duration(duration.total_seconds() if isinstance(duration, timedelta) else duration)


def epoch_milliseconds(given: Time) -> int:
    """From a date, local unless it has a zone; an epoch time; or a duration from now."""
    with suppress(InputError, ValueError, OverflowError):
        if 0 <= (milliseconds := _milliseconds(given)) < _LATEST_TIME:
            return int(milliseconds)
    raise InputError(
        f"{quoted(given)} is not a time. Write 2030-01-31T08:00 (local time), "
        "2030-01-31T08:00+08:00, or a duration from now such as 2h."
    )


def _milliseconds(given: Time) -> float:
    text = str(given).strip()
    with suppress(ValueError):
        if (number := float(text)) >= _EARLIEST_EPOCH_SECONDS:
            return number if number >= _EARLIEST_EPOCH_MILLISECONDS else number * 1000
    if isinstance(given, str | date):
        with suppress(ValueError):
            return datetime.fromisoformat(text).timestamp() * 1000
    wait = seconds_in(given if isinstance(given, timedelta) else text.removeprefix("+"))
    return (time.time() + wait) * 1000
