"""What a browser would send for a login form."""

from urllib.parse import parse_qsl

import pytest

from streamspider.web.html.document import parse
from streamspider.web.login_forms import NoSuchForm, fill_in

URL, VALUES = "https://example.org/login?next=1", {"user": "张三", "pass": "a&b"}
FIELDS = "<input name=user><input type=password name=pass>"


def send(html, charset="utf-8", values=VALUES):
    url, body = fill_in(parse(html.encode(charset), URL, f"text/html; charset={charset}"), values)
    return url, dict(parse_qsl(body.decode(), encoding=charset, keep_blank_values=True))


@pytest.mark.parametrize("charset", ["utf-8", "gbk"])
def test_the_forms_own_fields_go_with_the_given_ones(charset):
    url, sent = send(
        f"""<form method=POST>{FIELDS}<input type=hidden name=token value=令牌>
        <input type=checkbox name=stay checked><input type=checkbox name=spam><input name=honey>
        <select name=realm><option>a<option selected value=b></select><input name=x disabled>
        <button type=button name=show></button><button name=go value=in></button>
        <button name=go value=forgot></button></form>""",
        charset,
    )
    assert url == URL
    assert sent == VALUES | {"token": "令牌", "stay": "on", "honey": "", "realm": "b", "go": "in"}


def test_the_form_for_logging_in_is_chosen_among_others():
    url, _ = send(
        f"""<form action=/search><input name=user></form>
        <form method=post action=/join>{FIELDS}<input type=password name=again></form>
        <table><form method=post action=/in><tr><td>{FIELDS}</table>"""
    )
    assert url == "https://example.org/in"


def test_a_button_may_be_named_and_may_have_an_action_of_its_own():
    buttons = (
        "<button name=do value=join></button><button name=do value=in formaction=/in></button>"
    )
    url, sent = send(f"<form method=post>{FIELDS}{buttons}", values=VALUES | {"do": "in"})
    assert (url, sent["do"]) == ("https://example.org/in", "in")


@pytest.mark.parametrize(
    ("html", "problem"),
    [
        ("<div id=app></div>", "has no form. If scripts make it"),
        ("<form method=post><input name=user><input type=password name=pw>", "has user, pw"),
        ("<form method=post><input name=login><input type=password name=pass>", "has login, pass"),
        (f"<form>{FIELDS}", "not sent by POST"),
        (f"<form method=post action='javascript:go()'>{FIELDS}", "not sent by POST"),
    ],
)
def test_a_form_that_cannot_work_is_described(html, problem):
    with pytest.raises(NoSuchForm, match=problem):
        send(html)
