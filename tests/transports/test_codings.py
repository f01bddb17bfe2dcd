import gzip
import random
import tracemalloc
import zlib

import brotli
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamspider.transports.base import Fault, FetchError
from streamspider.transports.http1.codings import decode_body, zstd

TEXT = b"<p>" + random.Random(1).randbytes(150_000).hex().encode()
CODERS = [
    (b"gzip", lambda data: gzip.compress(data, 1)),
    (b"deflate", lambda data: zlib.compress(data, 1)),
    (b"deflate", lambda data: zlib.compress(data, 1, wbits=-15)),
    (b"br", lambda data: brotli.compress(data, quality=2)),
    (b"zstd", zstd.compress),
]
each_coding = pytest.mark.parametrize(
    ("name", "compress"), CODERS, ids=["gzip", "zlib", "raw deflate", "br", "zstd"]
)


def fault_of(body, codings, max_size=10**6):
    with pytest.raises(FetchError) as caught:
        decode_body(body, codings, max_size, False)
    return caught.value.fault


@each_coding
def test_a_coding_is_undone_alone_or_in_a_list(name, compress):
    assert decode_body(compress(TEXT), [name], len(TEXT), False) == TEXT
    assert (
        decode_body(gzip.compress(compress(TEXT)), [name, b"none", b"gzip"], 10**6, False) == TEXT
    )


@each_coding
def test_a_mislabelled_plain_page_is_taken_as_plain(name, compress):
    for body in (b"<p>ok</p>", b"\n<!DOCTYPE html><p>ok", TEXT, b""):
        assert decode_body(body, [name], 10**6, False) == body


@each_coding
def test_a_truncated_stream_is_cut_off_unless_we_cut_it(name, compress):
    assert fault_of(compress(TEXT)[:-1], [name]) is Fault.CUT_OFF
    start = decode_body(compress(TEXT)[:-99], [name], 10**6, True, is_prefix=True)
    assert start and TEXT.startswith(start)


@each_coding
def test_a_bomb_is_not_inflated(name, compress):
    bomb = compress(bytes(20_000_000))
    tracemalloc.start()
    try:
        assert fault_of(bomb, [name], max_size=100_000) is Fault.TOO_BIG
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()
    assert decode_body(bomb, [name], 100_000, True) == bytes(100_000)


@pytest.mark.parametrize(("name", "compress"), [CODERS[0], CODERS[-1]])
def test_members_are_joined_and_junk_after_them_ignored(name, compress):
    assert decode_body(compress(TEXT) + compress(b"!") + b"\n", [name], 10**6, False) == TEXT + b"!"


def test_corrupt_or_absurd_streams_are_refused():
    assert fault_of(gzip.compress(TEXT)[:-8] + bytes(8), [b"gzip"]) is Fault.PROTOCOL
    assert fault_of(gzip.compress(b"") * 20_000, [b"gzip"]) is Fault.PROTOCOL
    assert fault_of(b"x", [b"gzip"] * 6) is Fault.PROTOCOL


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.sampled_from(CODERS), st.integers(0, 40), st.binary(max_size=40))
def test_damage_gives_a_bounded_body_or_a_fetch_error(coder, position, damage):
    name, compress = coder
    stream = compress(TEXT[:90])
    try:
        body = decode_body(stream[:position] + damage + stream[position:], [name], 200, False)
    except FetchError as error:
        assert error.fault in (Fault.PROTOCOL, Fault.CUT_OFF, Fault.TOO_BIG)
    else:
        assert len(body) <= 200
