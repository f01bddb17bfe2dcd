import pytest

from streamspider.web.forms import find_forms

BASE = "http://site.test/books/"
BOX = '<input name="q">'


def forms(html, base=BASE, charset="utf-8"):
    return find_forms(html, base, charset)


def test_a_form_is_sent_as_a_browser_sends_it():
    [form] = forms(
        '<FORM id="f" action="find?dropped=1#top"><input type="hidden" name="in" value="a b">'
        '<input type="search" name="q" value="Search..."><input name="off" disabled>'
        '<input type="checkbox" name="no"><input type="checkbox" name="yes" checked>'
        '<select name="sort"><option>new<option>old</select>'
        '<button name="go" value="1">Find</button><button name="lucky">Lucky</button></FORM>'
        '<select form="f" name="kind"><option> rare  maps <option value="">Any</select>'
    )
    assert form.menus == (("kind", ("", "rare maps")),)
    assert form.url({"q": "x&y"}) == f"{BASE}find?in=a+b&q=x%26y&yes=on&sort=new&go=1&kind="


@pytest.mark.parametrize(
    ("attribute", "charset", "sent"),
    [
        ("", "gbk", "%B1%B1"),
        ('accept-charset="nonsense UTF-8"', "gbk", "%E5%8C%97"),
        ('accept-charset="gb2312"', "utf-8", "%B1%B1"),
    ],
)
def test_a_form_is_sent_in_its_own_charset_or_else_the_pages(attribute, charset, sent):
    [form] = forms(f"<form {attribute}>{BOX}</form>", charset=charset)
    assert form.url({"q": "北"}) == f"{BASE}?q={sent}"


@pytest.mark.parametrize(
    "html",
    [
        f'<table><form action="/s"><tr><td>{BOX}</td></tr></form></table>',
        '<form action="/s"><input name="author"><input name="address"><button>Submit</button>',
        f'<form action="/posts/search"><input type="hidden" name="post_type" value="book">{BOX}',
        '<form action="/so.asp"><input name="key"><input type="submit" value="搜 索"></form>',
        f'<form action="/s">{BOX}<select name="in"><option>评论<option>Comment</select></form>',
    ],
)
def test_search_forms_are_found(html):
    assert len(forms(html)) == 1


@pytest.mark.parametrize(
    "html",
    [
        f'<form method="POST">{BOX}',
        f'<form>{BOX}<button formmethod="post">Go</button>',
        f'<form>{BOX}<input type="password" name="p">',
        f'<form>{BOX}<input type="file" name="f">',
        f'<form>{BOX}<textarea name="t"></textarea>',
        '<form><input name="email"><button>Go</button>',
        '<form><input name="card_number">',
        '<form><input name="u" placeholder="请输入手机号">',
        '<form><label>Password <input name="x"></label>',
        f'<form action="/doLogin">{BOX}',
        f'<form action="/user/sign_up">{BOX}',
        f'<form action="/comments">{BOX}<button>Post</button>',
        f'<form action="/payments">{BOX}',
        f'<form action="/dologin.php">{BOX}',
        f'<form action="/index.php?act=delete">{BOX}',
        f'<form><input type="hidden" name="do" value="unsubscribe">{BOX}',
        f'<form>{BOX}<select name="action"><option>find<option>delete</select>',
        f"<form>{BOX}<button>Pay now</button>",
        f"<form>{BOX}<button>Add to cart</button>",
        *(
            f'<form>{BOX}<input type="submit" value="{label}">'
            for label in ("登 录", "注册", "上传", "立即支付", "订阅", "删除", "发表评论")
        ),
        f'<form action="javascript:go()">{BOX}',
        '<form><input type="hidden" name="a" value="1"><button>Go</button>',
        f"<!-- <form>{BOX}</form> -->",
    ],
)
def test_a_form_that_might_do_anything_but_search_is_left_alone(html):
    assert forms(html) == []


@pytest.mark.parametrize("action", ['action="/s"', ""])
def test_a_form_has_one_key_on_every_page(action):
    def key(path, token, box="q"):
        fields = (
            f'<input type="hidden" name="t" value="{token}"><input name="{box}" value="{token}">'
        )
        return forms(f"<form {action}>{fields}</form>", BASE + path)[0].key

    assert key("a", "1") == key("b/c?q=2", "2") != key("a", "1", box="isbn")
