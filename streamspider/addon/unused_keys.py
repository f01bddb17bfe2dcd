"""The keys of a crawl file that do nothing for another project's spider."""

from streamspider.rules.loading.draft import Draft

# Any other is for the generic spider alone, which reads and publishes the pages itself.
_USED = {
    *("name", "mode", "lease", "address_parallelism", "priority", "max_depth"),
    *("limitation", "interval", "parallelism", "delay", "delay_factor", "max_delay", "per"),
    *("backoff", "give_up", "headers", "user_agents", "proxies"),
}
_SCRAPYS_OWN = {
    "timeout": "DOWNLOAD_TIMEOUT",
    "max_size": "DOWNLOAD_MAXSIZE",
    "retries": "RETRY_TIMES",
    "verify_tls": "DOWNLOAD_VERIFY_CERTIFICATES",
    "outputs": "FEEDS or ITEM_PIPELINES",
    "expire": "SCHEDULER_PERSIST",
}


def warn_of_unused(draft: Draft, source: str) -> list[str]:
    """One warning that names them all, if there are any."""
    tables = draft.crawl, draft.focus, draft.defaults, *(each.keys for each in draft.patterns)
    unused = dict.fromkeys(
        key.replace("logins", "login") for table in tables for key in table if key not in _USED
    )
    names = [
        f"`{key}` (see {_SCRAPYS_OWN[key]})" if key in _SCRAPYS_OWN else f"`{key}`"
        for key in unused
    ]
    if not names:
        return []
    return [
        f"These keys of {source} have no effect on a spider's own requests: {', '.join(names)}."
    ]
