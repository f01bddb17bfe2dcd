"""Parsed robots.txt files, by the version that each claim names."""

import logging
import re
from collections import OrderedDict
from collections.abc import Sequence

from xxhash import xxh3_64_digest

from streamspider.frontier.partition import Partition
from streamspider.web.robots import TOKEN, Robots

logger = logging.getLogger(__name__)

PRIVATE = b"private"  # in place of a version: the origin's address may not be connected to
_MOST_BYTES = 3 * 2**20  # of text; parsed, it takes some ten times as much
_LEAST_BYTES_EACH = 200


def version_of(body: bytes) -> bytes:
    return xxh3_64_digest(body) if body else b""


def _token_of(agent: str) -> str:
    """Cut as a name in robots.txt is cut, so that a group which names the agent in full applies."""
    name = re.split(r"[\s/(;,]", agent.strip().lower())[0]
    token = re.split(r"[^a-z_-]", name)[0] or TOKEN
    if name and token != name:
        logger.warning(
            "ROBOTSTXT_USER_AGENT: a token has only letters, '_' and '-', so robots.txt and robots "
            "tags are read for %r, not %r.",
            token,
            name,
        )
    return token


class RobotsCache:
    """Parses each text once, for the crawl's token. Many origins have the same text."""

    def __init__(self, agent: str) -> None:
        self.token = _token_of(agent)
        self._without_text = {b"": Robots(b""), PRIVATE: None}
        self._parsed: OrderedDict[bytes, tuple[Robots, int]] = OrderedDict()
        self._bytes = 0

    def parse(self, body: bytes) -> Robots:
        version = version_of(body)
        if version not in self._parsed:
            size = max(len(body), _LEAST_BYTES_EACH)
            self._parsed[version] = Robots(body, self.token), size
            self._bytes += size
            while self._bytes > _MOST_BYTES:
                self._bytes -= self._parsed.popitem(last=False)[1][1]
        return self._parsed[version][0]

    async def load(
        self, partition: Partition, wanted: Sequence[tuple[str, bytes]]
    ) -> list[Robots | None]:
        """The rules for each origin and version; None for a private origin."""
        found = dict(self._without_text)
        for _, version in wanted:
            if version in self._parsed:
                self._parsed.move_to_end(version)
                found[version] = self._parsed[version][0]
        missing = list({origin for origin, version in wanted if version not in found})
        texts = await partition.robots_texts(missing) if missing else []
        fetched = {origin: self.parse(text) for origin, text in zip(missing, texts, strict=True)}
        return [found[v] if v in found else fetched[origin] for origin, v in wanted]
