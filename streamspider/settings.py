"""Scrapy settings of the project. docs/settings.md has those that users may want to change.

The generic spider installs its own scheduler, middlewares and pipeline, so that it works in other
projects too. The add-on does that for any other spider.
"""

from streamspider import __version__

BOT_NAME = "streamspider"
SPIDER_MODULES = ["streamspider.spiders"]
ADDONS = {"streamspider.Addon": 0}

USER_AGENT = f"StreamSpider/{__version__}"
FEED_EXPORT_ENCODING = "utf-8"

TWISTED_REACTOR_ENABLED = False
ASYNCIO_EVENT_LOOP = "uvloop.Loop"

LOG_LEVEL = "INFO"
LOG_FORMAT = "%(asctime)s %(levelname)s: %(message)s"
STREAMSPIDER_QUIET = True

# Both of these listen on a port and run code that is sent to it.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
