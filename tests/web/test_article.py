import pytest

from streamspider.extract.article import Article, extract

STORIES = {
    "en": "The city council met this morning to discuss the plans for a new railway station.",
    "de": "Der Stadtrat hat heute Morgen über die Pläne für einen neuen Bahnhof beraten.",
    "ru": "Сегодня утром городской совет обсудил планы строительства нового вокзала.",
    "zh": "今天上午，市政府介绍了用 PostgreSQL 和 Kubernetes 建设交通平台的进展情况。",
    "ja": "今日の午前、市役所で記者会見が開かれ、新しい駅について説明がありました。",
    "ko": "오늘 오전 시청에서 새 기차역 건설 계획에 대한 설명이 있었습니다.",
}


@pytest.mark.parametrize("language", STORIES)
def test_the_story_is_extracted_and_its_language_comes_from_the_text(language):
    story = "".join(f"<p>{number}. {STORIES[language]}</p>" for number in range(12))
    html = f"""<html lang=fr><meta charset=gbk><title>News</title><div class=menu><a href=/>Home</a>
        </div><article>{story}</article><footer>Copyright</footer>"""
    article = extract(html, "http://h/")
    assert (article.title, article.language) == ("News", language)
    assert article.text.count(STORIES[language]) == 12
    assert "Home" not in article.text and "Copyright" not in article.text


def test_an_empty_page_gives_an_empty_article():
    assert extract("", "http://h/") == Article("", None, "")


@pytest.mark.parametrize("depth", [3000, 50_000])
def test_a_hostile_page_still_gives_its_text(depth):
    assert "deep" in extract("<div>" * depth + "deep \ud800", "http://h/").text


@pytest.mark.parametrize("story", ["<div>Trains run late.</div>", "<p>Trains run late.</p>"])
def test_a_short_story_comes_without_the_furniture(story):
    html = (
        "<title>News</title><nav><a href=/>Home</a> <p>Sport and weather</p></nav>"
        f"{story}<aside><p>Buy our hats</p></aside><footer>All rights reserved</footer>"
    )
    assert extract(html, "https://example.org/").text == "Trains run late."
