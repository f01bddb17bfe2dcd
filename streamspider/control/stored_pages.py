"""The pages that a crawl has stored, from whichever of its outputs holds the most of each."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from streamspider.control.replay.captures import Capture, Origin
from streamspider.control.replay.newest import Newest
from streamspider.control.replay.page_files import StoredFile, page_files
from streamspider.control.replay.rereading import Message, reread_in_child
from streamspider.control.replay.tables import StoredTable
from streamspider.control.replay.today import Today
from streamspider.errors import ExtractionError, InputError, ServerError
from streamspider.extract.children import Children
from streamspider.frontier.census import take_census
from streamspider.frontier.frontier import Frontier
from streamspider.outputs import markdown
from streamspider.outputs.front_matter import message_in
from streamspider.outputs.sqlite.database import FILE_NAME
from streamspider.outputs.sqlite.reading import stored_messages
from streamspider.rules import Policy, Rules
from streamspider.rules.error_text import printable
from streamspider.rules.output_names import output_kind, output_kinds, output_path
from streamspider.servers.deployment import Deployment

logger = logging.getLogger(__name__)

_PAGE_FILES = ("jsonl", "jsonl.gz", "warc")
_BEST_FIRST = (("sqlite",), _PAGE_FILES, ("markdown",), ("csv",))


async def stored_pages(deployment: Deployment, frontier: Frontier) -> AsyncIterator[Message]:
    """The newest version of each page that is on offer. Raises InputError if none are stored."""
    rules = frontier.rules
    outputs, folder = deployment.outputs_for(rules), deployment.pages_folder(rules.name)
    listed = [kinds for kinds in _BEST_FIRST if output_kinds(outputs).intersection(kinds)]
    # What earlier rules or a replay have left will do, if today's outputs hold nothing.
    for kinds in (*listed, *_BEST_FIRST):
        named = [path for o in outputs if output_kind(o) in kinds and (path := output_path(o))]
        if pages := _pages_in(kinds, [path for path in named if path.exists()], folder, frontier):
            return pages
    if not listed and outputs:
        raise InputError(
            f"The crawl {rules.name} sends its pages only to {' and '.join(outputs)}, so it has "
            'none to read. Add "sqlite" or "jsonl" to its `outputs`.'
        )
    if (await take_census(frontier.partitions)).totals["messages"]:
        places = dict.fromkeys(str(output_path(output) or folder) for output in outputs)
        raise InputError(
            f"The crawl {rules.name} has no pages in {' or '.join(places) or folder}. They have "
            "gone elsewhere, or only to a loop: crawl() stores pages if it is given `outputs`."
        )
    return _one_by_one(())


def _pages_in(
    kinds: tuple[str, ...], named: list[Path], folder: Path, frontier: Frontier
) -> AsyncIterator[Message] | None:
    """None if neither the `named` paths nor the usual folder has anything of these kinds."""
    rules, files = frontier.rules, list[StoredFile]()
    if kinds == _PAGE_FILES:
        files += (StoredFile(p, rules) for p in page_files([folder] * folder.is_dir() + named))
    elif kinds == ("csv",):
        files += (StoredTable(path, rules) for path in (*sorted(folder.glob("*.csv")), *named))
    else:
        is_database = kinds == ("sqlite",)
        read = stored_messages if is_database else _markdown_files
        if named:  # which other crawls may write to as well
            return _one_by_one(page for page in read(named[0]) if _is_of(rules, page))
        usual = folder / (FILE_NAME if is_database else markdown.FOLDER)
        return _one_by_one(read(usual)) if usual.exists() else None
    return _newest_in(files, Today(rules, [], frontier)) if files else None


async def _one_by_one(pages: Iterable[Message]) -> AsyncIterator[Message]:
    for page in pages:
        yield page


def _is_of(rules: Rules, page: Message) -> bool:
    rule = rules.match(page["url"])
    return page.get("crawl") == rules.name or bool(rule and not rule.deny)


def _markdown_files(folder: Path) -> Iterator[Message]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != markdown.OWN_FOLDER)
        for path in (Path(parent, name) for name in sorted(names) if name.endswith(".md")):
            try:
                with suppress(FileNotFoundError):  # its page has just been removed
                    if message := message_in(path.read_bytes()):
                        yield message
            except OSError as error:
                raise ServerError(f"{path} cannot be read: {error.strerror}.") from None


async def _newest_in(files: list[StoredFile], today: Today) -> AsyncIterator[Message]:
    children = Children(1)
    try:
        with Newest.open(today.rules, files, prefers_replayed=True) as newest:
            for _ in newest.list(_warn):
                await asyncio.sleep(0)
            for capture in newest.captures(_warn):
                if not (capture and not capture.is_removal and (policy := today.policy(capture))):
                    await asyncio.sleep(0)
                elif await today.removed_at(capture.url, capture.message["time"]):
                    continue
                elif message := await _message_of(capture, policy, today.rules, children):
                    yield message
    finally:
        await children.close()


async def _message_of(
    capture: Capture, policy: Policy, rules: Rules, children: Children
) -> Message | None:
    """As it was published. A WARC holds only the response, which is extracted again."""
    if capture.origin == Origin.ROW:
        return capture.message
    if capture.origin == Origin.MESSAGE:
        # Of a JSON document, the body is its `text`.
        is_html = isinstance(capture.body, str) and not capture.content_type.endswith("json")
        return capture.message | {"html": capture.body if is_html else ""}
    try:
        message = await reread_in_child(capture, policy, rules, children)
    except ExtractionError as error:
        _warn(capture.url, str(error))
        return None
    return message and message | {"crawl": rules.name}


def _warn(*parts: str) -> None:
    logger.warning("Left out: %s", printable(": ".join(parts)))
