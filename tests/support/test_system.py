"""What becomes of a test that needs something from the system."""

import pytest

from tests.support.system import require_file, require_program

OUTCOMES = pytest.skip.Exception, pytest.fail.Exception


@pytest.fixture(autouse=True)
def bare_system(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CI", raising=False)


def outcome_of(function, *arguments):
    """Catches both kinds, since a skip that got out would pass for a success."""
    with pytest.raises(OUTCOMES) as caught:
        function(*arguments)
    return caught.type, caught.value.msg


@pytest.mark.parametrize(
    ("ci", "outcome"),
    [
        (None, pytest.skip.Exception),
        ("false", pytest.skip.Exception),
        ("true", pytest.fail.Exception),
    ],
)
def test_what_is_missing_is_named_in_a_skip_or_under_ci_in_a_failure(
    tmp_path, monkeypatch, ci, outcome
):
    if ci:
        monkeypatch.setenv("CI", ci)
    assert outcome_of(require_program, "chromium", "chromium-browser") == (
        outcome,
        "needs chromium on PATH: apt-get install chromium",
    )
    assert outcome_of(lambda: require_program("tinyproxy", package="tinyproxy-bin")) == (
        outcome,
        "needs tinyproxy on PATH: apt-get install tinyproxy-bin",
    )
    assert outcome_of(require_file, tmp_path / "index.html", "manual-doc") == (
        outcome,
        f"needs {tmp_path}/index.html: apt-get install manual-doc",
    )


def test_what_is_installed_is_found_by_any_of_its_names(tmp_path, monkeypatch):
    monkeypatch.setenv("CI", "true")
    program = tmp_path / "chromium-browser"
    program.touch(0o755)
    assert require_program("chromium", "chromium-browser") == str(program)
    assert require_file(str(program), "chromium") == program
