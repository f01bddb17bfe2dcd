import pytest

from streamspider.errors import InputError
from streamspider.rules import Focus
from streamspider.strategies import Link, Page, load_strategy

MODULE = """
from streamspider.strategies import Scores, Strategy

class Short(Strategy):
    def score(self, page):
        return Scores([1 / len(link.url) for link in page.links])

class Idle(Strategy):
    pass

class Odd(Short):
    combine = "mean"

class Modelled(Short):
    def __init__(self, focus):
        open("no-model.bin")
"""


@pytest.fixture(autouse=True)
def own_modules(tmp_path, monkeypatch):
    (tmp_path / "own_strategies.py").write_text(MODULE)
    (tmp_path / "broken_strategies.py").write_text("1 / 0")
    monkeypatch.syspath_prepend(tmp_path)


def test_breadth_first_needs_no_strategy():
    assert load_strategy("breadth-first", Focus()) is None


@pytest.mark.parametrize("path", ["own_strategies.Short", "own_strategies:Short"])
def test_a_user_supplies_a_strategy_by_import_path(path):
    page = Page("http://a.test/", "", "", 0, 1.0, [Link("http://a.test/ab", "")])
    assert load_strategy(path, Focus()).score(page).links == [1 / 16]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("focussed", "Did you mean 'focused'"),
        ("focused", "needs keywords or examples"),
        ("nowhere.Strategy", "No module named 'nowhere'"),
        ("own_strategies.Long", "no attribute 'Long'"),
        ("broken_strategies.Any", "ZeroDivisionError"),
        ("json.loads", "not a subclass"),
        ("own_strategies.Idle", "must define score"),
        ("own_strategies.Odd", "combine must be"),
        ("own_strategies.Modelled", "FileNotFoundError.*no-model.bin"),
    ],
)
def test_a_wrong_strategy_gets_an_error_that_names_the_cause(name, message):
    with pytest.raises(InputError, match=message):
        load_strategy(name, Focus())
