import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamspider.web.charsets import decode, form_encode

PROSE = {
    "gbk": "今天上午，市政府召开新闻发布会，介绍了今年城市交通建设的进展情况和下一步的工作计划。",
    "big5": "今天上午，市政府召開記者會，說明今年城市交通建設的進展情況與下一步的工作計畫。",
    "shift_jis": "今日の午前、市役所で記者会見が開かれ、今年の交通整備について説明がありました。",
    "euc-jp": "今日の午前、市役所で記者会見が開かれ、今年の交通整備について説明がありました。",
    "euc-kr": "오늘 오전 시청에서 기자 회견이 열려 올해 교통 정비 계획에 대한 설명이 있었습니다.",
    "windows-1251": "Сегодня утром в мэрии прошла встреча, посвящённая развитию транспорта.",
    "koi8-u": "Сегодня утром в мэрии прошла встреча, посвящённая развитию транспорта.",
    "iso-2022-jp": "今日の午前、市役所で記者会見が開かれました。",
    "utf-8": "今天上午，市政府召开新闻发布会。",
}


@pytest.mark.parametrize(
    ("label", "raw", "text"),
    [
        ("gb2312", b"\xd6\xd0\xce\xc4\xe9\x46\x86\xb4", "中文镕喆"),
        ("gb2312", b"\x95\x32\x82\x36\x80", "𠀀€"),
        ("big5", b"\xf9\xd8", "裏"),
        ("shift_jis", b"\x87\x40", "①"),
        ("latin1", b"\x93", "“"),
        ("utf-16", "中".encode(), "中"),
    ],
)
def test_a_label_means_its_superset(label, raw, text):
    assert decode(f'<meta charset="{label}"><p>'.encode() + raw)[0].endswith("<p>" + text)


def test_a_byte_order_mark_beats_the_header_which_beats_the_meta_tag():
    assert decode("\ufeff<p>中文".encode(), "text/html; charset=gbk") == ("<p>中文", "utf-8")
    assert decode("\ufeff中".encode("utf-16-be"), "text/html; charset=gbk") == ("中", "utf-16be")
    assert decode(b"<meta charset=big5>", 'text/html; Charset="GB2312"')[1] == "gbk"
    assert decode(b"<meta charset=big5>", "text/html; charset=base64")[1] == "big5"


def test_late_and_xml_declarations_count():
    assert decode(b"<head><script>" + b"x;" * 9000 + b"</script><meta charset=big5>")[1] == "big5"
    assert decode(b'<?xml version="1.0" encoding="GBK"?><html>')[1] == "gbk"


@pytest.mark.parametrize("repeats", [8, 2000])
@pytest.mark.parametrize("charset", PROSE)
def test_an_undeclared_encoding_is_detected(charset, repeats):
    html = '<meta httpequiv="ContentType" content="text/html; charset=gbk">'
    html += f"<p>{PROSE[charset]}</p>" * repeats
    assert decode(html.encode(charset)) == (html, charset)


@pytest.mark.parametrize("charset", ["gbk", "big5", "shift_jis", "euc-jp", "euc-kr", "utf-8"])
def test_a_summary_cut_mid_character_does_not_spoil_detection(charset):
    paragraph = f"<p>{PROSE[charset]}</p>".encode(charset)
    cut = PROSE[charset][:2].encode(charset)[:-1]
    assert decode(paragraph * 4 + cut + paragraph * 4)[1] == charset


def test_a_form_is_encoded_as_by_a_browser():
    pairs = [("q", "北京 a+b~*"), ("名", "😀\n")]
    assert form_encode(pairs, "gbk") == "q=%B1%B1%BE%A9+a%2Bb%7E*&%C3%FB=%26%23128512%3B%0D%0A"


PIECES = [b"<meta", b" charset", b"=", b'"', b"gbk", b">", b"<!--", b"<?xml", b" encoding", b"<"]
PIECES += [b" content", b"\xff\xfe", b"\x00\xd8", b"\xed\xa0\x80", b"\x1b$B", b"/", b"<script>"]


@settings(derandomize=True, deadline=None, database=None, max_examples=500)
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=4)).map(b"".join), st.text())
def test_any_bytes_give_text_without_lone_surrogates(body, label):
    text, charset = decode(body, f"text/html; charset={label}")
    assert text.encode().decode() == text
    assert charset == charset.lower()
