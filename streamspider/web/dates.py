"""Dates as sitemaps, feeds, cookies and headers write them."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?(?![\d/-])(.*)")


def parse_date(text: str) -> float | None:
    """Epoch seconds of a W3C or RFC 822 date, or None. Without a zone it is taken as UTC."""
    text = text.strip()[:100]
    try:
        if match := _YEAR_FIRST.match(text):
            year, month, day, rest = match.groups("1")
            moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}{rest.upper()}")
        else:
            moment = parsedate_to_datetime(text)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError, IndexError):
        return None
