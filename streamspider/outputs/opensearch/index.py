"""Applies revisions to an index, so that neither their order nor a repeat matters.

Each action has the fetch's time as its external version. The server soon forgets the version of a
deletion, so removed pages also get a tombstone, in a second index that is read before each write.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import orjson
from xxhash import xxh3_128_hexdigest

from streamspider.outputs.opensearch.client import Client, Refusal
from streamspider.outputs.opensearch.mapping import PAGES, TOMBSTONES, document_of
from streamspider.outputs.opensearch.url import IndexUrl
from streamspider.outputs.revisions import Revision

logger = logging.getLogger(__name__)

_LONGEST_ID = 512
_NO_PAGE = "streamspider-check"
_BULK = "_bulk?timeout=30s&filter_path=items.*.status,items.*.error"
_OUTDATED = 409


class Index:
    """The pages' index and that of their tombstones. Every method may raise Refusal."""

    def __init__(self, url: IndexUrl) -> None:
        self.url, self._client = url, Client(url)
        self._pages = quote(url.index)
        self._tombstones = f"{self._pages}-removed"
        self._was_there = False

    async def close(self) -> None:
        await self._client.close()

    async def check(self) -> None:
        """Make what is missing, and try each kind of request without changing a page."""
        await self._make_pages()
        await self._make_tombstones()
        for index in (self._pages, self._tombstones):
            [refusal] = await self._bulk(index, [_lines({"delete": {"_id": _NO_PAGE}})])
            if refusal:
                raise refusal
        await self._removal_times([_NO_PAGE])

    async def apply(self, revisions: Sequence[Revision]) -> list[Refusal | None]:
        """For each revision, None if the index now has it or a later one."""
        await self._make_pages()
        ids = list(map(_document_id, revisions))
        removed = await self._removal_times(ids)
        pages, deletions, tombstones = {}, {}, {}
        for n, (revision, key) in enumerate(zip(revisions, ids, strict=True)):
            target = {"_id": key, "version": revision.time, "version_type": "external_gte"}
            if revision.is_removal:
                tombstones[n] = _lines({"index": target}, revision.tombstone())
                deletions[n] = _lines({"delete": target})
            elif revision.time > removed.get(key, -1):
                pages[n] = _lines({"index": target}, document_of(revision))
        refusals: list[Refusal | None] = [None] * len(revisions)
        # Deletions come last, so that they win at an equal time.
        for index, actions in ((self._tombstones, tombstones), (self._pages, pages | deletions)):
            results = await self._bulk(index, list(actions.values())) if actions else ()
            for n, refusal in zip(actions, results, strict=True):
                refusals[n] = refusals[n] or refusal
        return refusals

    async def _make_pages(self) -> None:
        """Unless it is there. A write would make it too, but with a mapping that pages decide."""
        if not await self._exists(self._pages):
            if self._was_there:
                logger.warning(
                    "%s was deleted. To fill it again, run `streamspider republish`.", self.url
                )
                self._was_there = False
            # For an index that is deleted between this check and a write. Not every user may.
            with suppress(Refusal):
                template = {"index_patterns": [self.url.index], "template": PAGES}
                path = f"_index_template/streamspider-{self._pages}"
                await self._client.call("PUT", path, template)
            await self._create(self._pages, PAGES)
        self._was_there = True

    async def _make_tombstones(self) -> None:
        if not await self._exists(self._tombstones):
            await self._create(self._tombstones, TOMBSTONES)

    async def _exists(self, index: str) -> bool:
        try:
            await self._client.call("HEAD", index)
        except Refusal as refusal:
            if refusal.status != 404:
                raise
            return False
        return True

    async def _create(self, index: str, definition: dict[str, Any]) -> None:
        try:
            await self._client.call("PUT", index, definition)
        except Refusal as refusal:
            if refusal.kind != "resource_already_exists_exception":
                raise

    async def _removal_times(self, ids: list[str]) -> dict[str, int]:
        path = f"{self._tombstones}/_mget?_source=false"
        found = _listed(await self._client.call("POST", path, {"ids": ids}), "docs", len(ids))
        if refusal := next((Refusal.of(0, d["error"]) for d in found if "error" in d), None):
            if refusal.kind == "index_not_found_exception":
                await self._make_tombstones()
            raise refusal
        return {each["_id"]: each["_version"] for each in found if each["found"]}

    async def _bulk(self, index: str, actions: list[bytes]) -> list[Refusal | None]:
        answer = await self._client.call("POST", f"{index}/{_BULK}", b"".join(actions))
        return [
            Refusal.of(result["status"], result["error"])
            if "error" in result and result["status"] != _OUTDATED
            else None
            for item in _listed(answer, "items", len(actions))
            for result in item.values()
        ]


def _listed(answer: object, key: str, count: int) -> list[dict[str, Any]]:
    """A 200 from another kind of server must not pass for success."""
    entries = answer.get(key) if isinstance(answer, dict) else None
    if not (isinstance(entries, list) and len(entries) == count):
        raise Refusal("it does not answer as OpenSearch does. Check OPENSEARCH_URL", 200)
    return entries


def _document_id(revision: Revision) -> str:
    """An id that a pipeline has made too long would have the whole request refused."""
    raw = revision.id.encode()
    return revision.id if 0 < len(raw) <= _LONGEST_ID else xxh3_128_hexdigest(raw)


def _lines(*values: dict[str, Any]) -> bytes:
    return b"".join(orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE) for value in values)
