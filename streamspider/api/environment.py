"""Where a call finds its servers: by its own arguments first, and then by the environment."""

import os
from collections.abc import Mapping

from streamspider.control.control import PathText


def environment_for(redis_url: str | None, data_dir: PathText | None) -> dict[str, str]:
    """A data folder that is named is meant, even if the environment names a Redis."""
    if not (redis_url or data_dir):
        return dict(os.environ)
    given = {"REDIS_URL": redis_url, "STREAMSPIDER_DATA_DIR": data_dir}
    return without_redis(os.environ) | {key: str(value) for key, value in given.items() if value}


def without_redis(environment: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in environment.items() if not key.startswith("REDIS_")}
