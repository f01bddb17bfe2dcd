"""Whether a page differs from the version that was last recorded."""

import math
from collections.abc import Sequence
from zlib import crc32

from streamspider.frontier.entries import Flag
from streamspider.frontier.lease import Lease
from streamspider.frontier.records import Record
from streamspider.processing.confirmations import is_alike
from streamspider.processing.fetched import Fetched
from streamspider.processing.validators import validators_of
from streamspider.processing.watching import Comparison
from streamspider.web.dates import parse_date
from streamspider.web.html.digest import digest_of
from streamspider.web.html.document import Document
from streamspider.web.html.format1 import format1_digest, is_blind_to
from streamspider.web.http import header

# A page has shrunk if its text falls below so many characters, and to a fifth of what it was.
_SHORT, _SHRINKAGE = 500, 5
_LONGEST_BAN = 2_000


def record_of(lease: Lease, document: Document) -> Record:
    length, is_revisit = len(document.text), lease.entry.flags & (Flag.REVISIT | Flag.RELINK)
    is_led_to = bool(lease.payload.chain or (is_revisit and lease.record.is_landing))
    return Record(
        digest=document.digest,
        size=_size(length),
        title=crc32(document.title.encode(errors="replace")) % 255 + 1,
        blocks=document.blocks,
        is_landing=length < _LONGEST_BAN and (is_led_to or document.asks_password),
    )


def may_be_a_ban(old: Record, new: Record, is_noindex: bool) -> bool:
    """Whether so little is left of a page that this may be a ban or an error in its place."""
    if not old.title or new.size >= _size(_LONGEST_BAN):
        return False
    if new.title != old.title and (is_noindex or not is_alike(new.size, old.size)):
        return True
    return new.size < _size(_SHORT) <= old.size and old.size - new.size >= _size(_SHRINKAGE - 1)


def has_shrunk(lease: Lease, document: Document) -> bool:
    """Whether the page has clearly less text than at its last fetch."""
    size = _size(len(document.text))
    return size < lease.record.size and not is_alike(size, lease.record.size)


def compare(
    lease: Lease, fetched: Fetched, document: Document, new: Record, extraction: Comparison
) -> tuple[Record, bool | None]:
    """The page's next record, and whether it has changed.

    None if only side blocks differ: a second fetch must tell whether they do so at every load.
    """
    old = lease.record
    if memo := extraction.memo.pack():
        new = new._replace(extraction=memo)
    if extraction.is_changed:
        return new._replace(noise=old.noise * (len(new.blocks) == len(old.blocks))), True
    if not extraction.decides:
        return _compare_content(lease, fetched, document, new)
    # The digest stays that of the version which consumers have.
    is_current = old.published and not lease.entry.flags & Flag.DIRTY
    return (new._replace(digest=old.digest, blocks=old.blocks) if is_current else new), False


def _compare_content(
    lease: Lease, fetched: Fetched, document: Document, new: Record
) -> tuple[Record, bool | None]:
    old, blocks = lease.record, document.blocks
    if old.has_old_digest:
        return new, _differs_from_format1(lease, fetched, document)
    if not blocks or len(blocks) != len(old.blocks) or new.digest == old.digest:
        return new, new.digest != old.digest
    noise, first = old.noise, lease.payload.blocks
    if len(first) == len(blocks):
        noise = _differing(first, blocks)
    elif _hash(blocks, noise) == old.noise_hash:
        noise = 0  # it has come to rest
    learnt = new._replace(noise=noise, noise_hash=_hash(blocks, noise))
    is_current = old.published and not lease.entry.flags & Flag.DIRTY
    if digest_of(document.core, old.blocks) != old.digest or not is_current:
        return learnt, True
    if _differing(old.blocks, blocks) & ~noise:
        return learnt, True if first else None
    return learnt._replace(digest=old.digest, blocks=old.blocks), False


def _size(length: int) -> int:
    return round(8 * math.log2(length + 1))


def _differing(blocks: Sequence[bytes], others: Sequence[bytes]) -> int:
    return sum((a != b) << n for n, (a, b) in enumerate(zip(blocks, others, strict=True)))


def _hash(blocks: Sequence[bytes], chosen: int) -> int:
    return crc32(b"".join(block for n, block in enumerate(blocks) if chosen >> n & 1)) % 256


def _differs_from_format1(lease: Lease, fetched: Fetched, document: Document) -> bool:
    """Where the old digest left content out, only the server can say whether that has changed."""
    if format1_digest(document.html) != lease.record.digest:
        return True
    pairs = zip(lease.payload.validators, validators_of(fetched.headers), strict=False)
    if (best := next(((old, new) for old, new in pairs if old and new), None)) is not None:
        is_newer = best[0] != best[1]
    else:
        modified = parse_date(header(fetched.headers, b"Last-Modified")) or 0
        is_newer = modified * 1000 > lease.record.time
    return is_newer and is_blind_to(document.html)
