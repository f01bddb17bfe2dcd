"""`streamspider.crawl`: from its arguments to a checked order for a feeder."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from streamspider.api.environment import environment_for, without_redis
from streamspider.api.feeder_link import FeederLink
from streamspider.api.stream import PageStream
from streamspider.api.values import crawl_keys, plain, setting_texts
from streamspider.control.control import PathText
from streamspider.control.running.feeding import Order
from streamspider.control.running.job import checked_job, deployment_of, source_arguments
from streamspider.errors import InputError
from streamspider.rules.error_text import located
from streamspider.rules.loading.crawl_file import CrawlFile
from streamspider.rules.values import integer_in

# What is being downloaded when a loop falls behind still arrives, so that is kept small.
_DEFAULT_SETTINGS = {"CONCURRENT_REQUESTS": "32"}


def crawl(
    source: PathText | Iterable[PathText] | None = None,
    /,
    *,
    name: str | None = None,
    workers: int = 1,
    redis_url: str | None = None,
    data_dir: PathText | None = None,
    settings: Mapping[str, Any] | None = None,
    **keys: Any,
) -> PageStream:
    """Crawl from a URL, a list of them, a seed file or a crawl file, and yield each message.

        for page in streamspider.crawl("https://example.org/", max_pages=50, markdown=True):
            print(page["url"], page["markdown"])

    `keys` are those of a crawl file, and `settings` are Scrapy's. The crawl begins with the loop,
    keeps pace with it, and stops when it is left. Without a `name` it leaves nothing behind. With
    one, the next call goes on where this one has stopped.

    Raises InputError at once if an option is wrong.
    """
    with located("workers"):
        workers = integer_in(1, 256)(workers)
    keys, texts = _with_source(crawl_keys({**keys, "name": name}), source), setting_texts(settings)
    environment = environment_for(redis_url, data_dir)
    is_kept = "name" in keys or "name" in _file_keys(keys)
    if not is_kept:
        if redis_url or any(setting.startswith("REDIS_") for setting in texts):
            raise InputError("Only a crawl with a name is kept in a Redis. Give it a `name`.")
        environment = without_redis(environment)
    deployment = deployment_of(texts, environment)
    job = checked_job({"_json": json.dumps(keys)}, _DEFAULT_SETTINGS | texts, deployment)
    if not is_kept and job.plan.rules and job.plan.rules.outputs:
        # Its data folder is a temporary one, but files that were asked for must stay.
        job.settings["STREAMSPIDER_PAGES_DIR"] = str(deployment.pages_dir or deployment.data_dir)
    order = Order(job.arguments, job.settings, workers)
    return PageStream(FeederLink(order, environment, Path.cwd(), is_temporary=not is_kept))


def _with_source(keys: dict[str, Any], source: object) -> dict[str, Any]:
    if source is None:
        if not keys.keys() & {"name", "config", "seeds", "seeds_file"}:
            raise InputError("Say what to crawl: URLs, a file of them, or a crawl file (.toml).")
        return keys
    with located("seeds"):
        sources = plain([source] if isinstance(source, str | os.PathLike) else source)
        if not (sources and isinstance(sources, list) and all(isinstance(s, str) for s in sources)):
            raise InputError("give a URL, a list of URLs, or the path of a file.")
    found = source_arguments(sources, None)
    if twice := found.keys() & keys.keys():
        raise InputError(f"{twice.pop()} is given twice: as a keyword, and as the first argument.")
    if "seeds" in found:  # as a list, in which a file's name may hold spaces
        return keys | found | {"seeds": [each for each in sources if each != found.get("config")]}
    return keys | found


def _file_keys(keys: Mapping[str, Any]) -> Mapping[str, Any]:
    return CrawlFile(keys["config"]).values if isinstance(keys.get("config"), str) else {}
