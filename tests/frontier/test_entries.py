"""Entries as format 1 stores them."""

import msgpack
import pytest

from streamspider.frontier.entries import Entry, Payload

HEADER = b"\0\2\0\1\0\0\0\0/page"
STORED = {
    "request": b"\x81",
    "survey": b"\x82",
    "run": "form a 17",
    "example": "https://site.test/",
    "seed": True,
    "nesting": 2,
    "away": True,
    "origins": [["https://site.test", "site.test"]],
    "chain": [b"123456789"],
    "cookies": [["id", "7", "site.test", True, "/", False, None]],
    "validators": [b'"v1"', b""],
    "score": 0.5,
    "suspects": [7],
    "banned": True,
}


@pytest.mark.parametrize("fields", [STORED, *({name: value} for name, value in STORED.items())])
def test_a_payload_is_a_map_of_the_fields_that_are_set(fields):
    packed = HEADER + b"\0" + msgpack.packb(fields)
    assert Entry.unpack(packed) == Entry("/page", 1, 2, payload=Payload(**fields))
    assert Entry.unpack(packed).pack() == packed


DATE = b"Fri, 25 Dec 2026 06:00:00 GMT"


@pytest.mark.parametrize("etag", [b"", b'W/"\0\xff"', b"e" * 200])
@pytest.mark.parametrize(
    "date",
    [
        *(b"", DATE, DATE.replace(b"Fri", b"Mon"), DATE.replace(b"GMT", b"+0800"), b"\xff", b"0"),
        *(b"Thu, 01 Jan 1970 00:00:00 GMT", b"Mon, 01 Jan 1601 00:00:00 GMT"),
        *(b"Fri, 31 Dec 9999 23:59:59 GMT", b"Friday, 25-Dec-26 06:00:00 GMT", b" ", b"a, b c d e"),
    ],
)
def test_validators_come_back_exactly_as_the_server_wrote_them(etag, date):
    for others in ({}, {"unread": -1}, {"unread": 300}, {"unread": 3, "misses": 2}):
        payload = Payload(validators=[etag, date], read_at=1_800_000_000_123, **others)
        assert Entry.unpack(Entry("/page", 1, payload=payload).pack()).payload == payload


def test_an_entry_with_nothing_set_has_no_payload():
    assert Entry("/page", 1, 2, payload=Payload(chain=[], seed=False)).pack() == HEADER


def test_a_field_from_a_later_version_is_passed_over():
    packed = HEADER + b"\0" + msgpack.packb({"later": 1, "nesting": 2})
    assert Entry.unpack(packed).payload == Payload(nesting=2)
