"""The short form of benchmarks/chaos.py, and proof that its audit can fail."""

from collections import Counter
from dataclasses import replace

import pytest

from benchmarks import chaos

pytestmark = [pytest.mark.xdist_group("chaos"), pytest.mark.timeout(400)]
FAULTS = 4


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    return chaos.run(tmp_path_factory.mktemp("chaos"), seed=1, sites=20, pages=30, faults=FAULTS)


def test_each_kind_of_fault_breaks_no_promise(evidence):
    assert sorted(evidence.faults) == sorted(chaos.KINDS)
    assert evidence.breaches(FAULTS) == {}


def test_the_audit_finds_each_kind_of_breach(evidence):
    one = Counter([min(evidence.urls - evidence.unfinished)])
    for change, complaint in [
        ({"delivered": evidence.delivered - one}, "pages were lost"),
        ({"delivered": evidence.delivered + one}, "finished pages were repeated"),
        ({"spans": {"a": [(0, 2), (1.5, 3)]}}, "a site had too many requests open"),
        ({"spans": {"a": [(0, 0.1), (0.5, 0.6), (0.99, 1)]}}, "a site got too many requests"),
    ]:
        assert list(replace(evidence, **change).breaches(FAULTS)) == [complaint]
