"""docs/design.md leads a newcomer through the code, so what it names must be there."""

import re

from tests.support.crawling import ROOT

PAGE, PACKAGE = (ROOT / "docs/design.md").read_text(), ROOT / "streamspider"
NAMES = re.findall(r"`([^`\n]+)`", PAGE)


def test_every_file_that_it_names_exists():
    paths = [name for name in NAMES if re.fullmatch(r"\w+/[\w/]+\.(py|lua)", name)]
    assert len(paths) > 20
    assert [p for p in paths if not ((PACKAGE / p).exists() or (ROOT / p).exists())] == []


def test_every_method_that_it_names_exists():
    source = "\n".join(path.read_text() for path in PACKAGE.rglob("*.py"))
    classes = dict(re.findall(r"^class (\w+)(.*?)(?=^\w|\Z)", source, re.M | re.S))
    methods = [name.split(".") for name in NAMES if re.fullmatch(r"[A-Z]\w+\.\w+", name)]
    assert len(methods) > 10
    assert [(c, m) for c, m in methods if f"def {m}(" not in classes.get(c, "")] == []


def test_it_lists_every_key():
    keys = re.findall(r"prefix \.\. '(\w+)", (PACKAGE / "frontier/lua/lib/keys.lua").read_text())
    assert len(keys) > 20
    assert set(keys) - {name.partition(":")[0] for name in NAMES} == set()
