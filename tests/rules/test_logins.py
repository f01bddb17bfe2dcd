"""`[[login]]` tables and the keys for rendering: as written, as stored and as shown."""

import pytest

from streamspider.errors import InputError
from streamspider.rules import load
from streamspider.rules.description import describe_changes, describe_rules
from streamspider.rules.stored import digest_of, dump_rules, load_rules

LOGIN = """
[[login]]
url = "https://sso.example.org/in"
form = { user = "me", password = "hunter2", code = { env = "CODE" } }
success = "a.out"
"""


@pytest.fixture
def rules_of(tmp_path):
    def read(text):
        (tmp_path / "a.toml").write_text(f'seeds = ["https://example.org/"]\n{text}')
        return load({"config": str(tmp_path / "a.toml")}).rules

    return read


def test_a_login_is_stored_whole_and_shown_without_its_values(rules_of):
    rules, changed = rules_of(LOGIN), rules_of(LOGIN.replace("hunter2", "hunter3"))
    assert load_rules(dump_rules(rules)).logins == rules.logins
    assert digest_of(rules) != digest_of(changed)
    assert describe_changes(rules, changed) == ["logins: changed"]
    shown = str([describe_rules(rules), describe_changes(rules_of(""), rules), rules])
    assert "$CODE" in shown
    assert "hunter" not in shown


def test_a_page_has_the_login_of_its_domain_that_is_most_like_it(rules_of):
    others = [LOGIN.replace("sso.example.org", f"example.org/{name}") for name in ("a", "b")]
    rules = rules_of(LOGIN + "".join(others))
    assert rules.login_for("https://example.org/b/page").url == "https://example.org/b/in"
    assert rules.login_for("https://www.example.org/").url == "https://sso.example.org/in"
    assert rules.login_for("https://example.com/") is None


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (LOGIN.replace("[[login]]", "[login]"), r"line 3: each login starts with \[\[login\]\]"),
        (LOGIN.replace('success = "a.out"', ""), r"line 3: a \[\[login\]\] needs `success`"),
        (LOGIN.replace("a.out", "a..out"), "line 6: success: .* is not a CSS selector"),
        (LOGIN.replace('"hunter2"', '["hunter2"]'), "line 5: form: password: a value is text"),
        (LOGIN.replace("success", "sucess"), "line 6: unknown key .* Did you mean .success"),
        (LOGIN * 2, "has the same url"),
        ('[defaults]\nrender = "sometimes"', 'line 3: render: expected true, false or "auto"'),
        ('[defaults]\nwait_for = "h1"', "line 3: only a browser can wait"),
    ],
)
def test_a_mistake_is_named_with_its_line(rules_of, text, problem):
    with pytest.raises(InputError, match=problem) as caught:
        rules_of(text)
    assert "hunter2" not in str(caught.value)


def test_a_url_keeps_its_route_only_where_it_is_rendered(rules_of):
    rules = rules_of(
        "[[pattern]]\nmatch = '.*/app/.*'\nrender = 'auto'\n[[pattern]]\nmatch = '.*org/\\w*'"
    )
    assert rules.page_url("https://example.org/app/#/a") == "https://example.org/app/#/a"
    assert rules.page_url("https://example.org/page#/a") == "https://example.org/page"
