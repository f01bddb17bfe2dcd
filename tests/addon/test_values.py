from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit
from uuid import UUID
from zoneinfo import ZoneInfo

import msgpack
import pytest
from scrapy import Request, Selector, Spider
from scrapy.http import JsonRequest
from scrapy.link import Link

from streamspider.addon.queue import Occurrences
from streamspider.scrapy_glue.values import Unstorable, pack, unpack
from tests.addon.project.parts import Product, Shelf


class Shop(Spider):
    name = "shop"

    def __hidden(self, response):
        pass

    def request(self):
        return JsonRequest("http://a.test/", self.__hidden, data={"茶": 1}, cookies={"a": "b"})


SPIDER = Shop()


@pytest.mark.parametrize(
    "value",
    [
        {1: b"\0", (2, 3): {4}, None: frozenset([5]), "\ud800": -(10**30)},
        [date(2024, 2, 29), time(1, 2), timedelta(-1, 5), Decimal("1.10"), UUID(int=7), Path("a")],
        [datetime(2024, 1, 1, tzinfo=zone) for zone in (None, UTC, ZoneInfo("Asia/Shanghai"))],
        [
            Counter("aab"),
            OrderedDict(a=1),
            defaultdict(list, a=[1]),
            deque([1], 3),
            bytearray(b"x"),
        ],
        [Product(name=("茶",)), Shelf(Shelf(1)), HTTPStatus.OK, urlsplit("http://a.test/")],
        [Link("http://a.test/", "茶", "top", nofollow=True), defaultdict(Counter)],
    ],
)
def test_values_come_back_with_their_types(value):
    assert repr(unpack(pack(value, SPIDER), SPIDER)) == repr(value)


def test_a_request_keeps_its_class_and_finds_its_method_on_another_spider():
    other, request = Shop(), SPIDER.request()
    copy = unpack(pack(request, SPIDER), other)
    assert copy.to_dict(spider=other) == request.to_dict(spider=SPIDER)
    assert copy.callback.__self__ is other


def test_what_cannot_be_stored_is_named():
    @dataclass
    class Local:
        pass

    loop = []
    loop.append(loop)
    for value, problem in [
        (Selector(text="a"), r"cb_kwargs\['x'\] is a scrapy.selector"),
        (Local(), r"cb_kwargs\['x'\] is a .*Local, a class that another worker cannot import"),
        (Shop().parse, "not a method of the spider"),
        (Product, r"cb_kwargs\['x'\] is a .*, which cannot be sent"),
        (loop, "contains itself"),
    ]:
        with pytest.raises(Unstorable, match=problem):
            pack(Request("http://a.test/", cb_kwargs={"x": value}), SPIDER)


@pytest.mark.parametrize("tag", ["Request", "Enum", "namedtuple", "Item", "record"])
def test_a_stored_value_cannot_name_just_any_class(tag):
    packed = msgpack.packb(msgpack.ExtType(0, msgpack.packb([tag, "builtins:dict", {}])))
    with pytest.raises(Unstorable, match=f"is no {tag}"):
        unpack(packed, SPIDER)


def test_repeats_get_new_keys_and_the_same_ones_each_time():
    def keys():
        source = Occurrences(b"start", most=3)
        return [source.key_for(each) for n in range(20) for each in (b"again", b"%d" % n)]

    assert keys() == keys()
    assert len(set(keys())) == 40
