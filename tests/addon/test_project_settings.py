import pytest
from scrapy import Spider
from scrapy.settings import Settings

from streamspider.addon.project_plan import project_plan
from streamspider.errors import InputError


def plan_for(**settings):
    return project_plan(Spider("shop"), Settings(settings))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("STREAMSPIDER_START_BACKLOG", "many"),
        ("DOWNLOAD_SLOTS", {"a.test": 3}),
        ("CONCURRENT_REQUESTS_PER_DOMAIN", 0),
    ],
)
def test_a_wrong_setting_is_named(name, value):
    with pytest.raises(InputError, match=name):
        plan_for(**{name: value})


def test_a_huge_concurrency_means_the_most_there_can_be():
    plan = plan_for(CONCURRENT_REQUESTS_PER_DOMAIN=10**6)
    assert plan.rules.default.policy.parallelism == 10_000


def test_an_item_processor_without_async_methods_gets_the_items(project, site):
    site.page("/", "/next")
    site.page("/next")
    worker = project.worker("links", ITEM_PROCESSOR="project.parts.OldProcessor").wait()
    assert [item["path"] for item in project.items_of(worker)] == ["/next"]
