import pytest

from streamspider.errors import InputError
from streamspider.rules import load


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def plan_of(folder):
    def plan(text, **arguments):
        (folder / "crawl.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load({"config": "crawl.toml", **arguments})

    return plan


@pytest.fixture
def rules_of(plan_of):
    return lambda text, **arguments: plan_of(text, **arguments).rules


@pytest.fixture
def error_of(capfd):
    def error(function, *arguments, **keywords):
        with pytest.raises(InputError) as caught:
            function(*arguments, **keywords)
        assert tuple(capfd.readouterr()) == ("", "")
        return str(caught.value)

    return error
