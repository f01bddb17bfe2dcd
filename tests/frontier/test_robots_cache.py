import pytest

from streamspider.frontier.robots_cache import RobotsCache


@pytest.mark.parametrize(
    ("agent", "named", "warns"),
    [
        ("LabBot/1.0 (+https://example.org/bot)", "labbot", False),
        ("lab2bot", "Lab2Bot", True),
        ("example.org_bot", "example.org_bot", True),
        ("360Spider", "StreamSpider", True),
    ],
)
def test_an_agent_is_cut_to_a_valid_token(agent, named, warns, caplog):
    text = f"User-agent: *\nDisallow: /a\nUser-agent: {named}\nDisallow: /b"
    robots = RobotsCache(agent).parse(text.encode())
    assert robots.allows("http://h/a") and not robots.allows("http://h/b")
    assert bool(caplog.records) == warns
