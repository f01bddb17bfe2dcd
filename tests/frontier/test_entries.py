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


def test_an_entry_with_nothing_set_has_no_payload():
    assert Entry("/page", 1, 2, payload=Payload(chain=[], seed=False)).pack() == HEADER


def test_a_field_from_a_later_version_is_passed_over():
    packed = HEADER + b"\0" + msgpack.packb({"later": 1, "nesting": 2})
    assert Entry.unpack(packed).payload == Payload(nesting=2)
