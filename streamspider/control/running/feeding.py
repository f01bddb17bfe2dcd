"""What a loop in Python and its feeder say to each other, over one socket.

The loop sends its order as a line, and then single bytes. It stops the crawl by ending its side.
The feeder sends lines, each a byte that gives its kind and then JSON.
"""

from dataclasses import dataclass

WANTED, TAKEN = b"w", b"t"  # of the next page; of the last one
PAGE = b"P"  # a message
LOG = b"L"  # [level, text]
END = b"E"  # null; or [whether the input is at fault, why the crawl has failed]


@dataclass(frozen=True, slots=True)
class Order:
    """What to crawl, and with how many workers."""

    arguments: dict[str, str]  # of the spider
    settings: dict[str, str]  # of Scrapy
    workers: int
