"""The settings that put StreamSpider's scheduler, downloader and middlewares into a crawler."""

from collections.abc import Mapping

from scrapy.settings import BaseSettings

ADAPTER = "STREAMSPIDER_ADAPTER"  # internal: the path of the `Adapter` for this kind of spider
_SLOW_TO_IMPORT = {
    "TELNETCONSOLE_ENABLED": "scrapy.extensions.telnet.TelnetConsole",
    "REMOTE_CONTROL_ENABLED": "scrapy.extensions.remote_control.RemoteControl",
}


def install(settings: BaseSettings, adapter: str, orders: Mapping[str, int]) -> None:
    """`orders` has the place of each downloader middleware, by its path in this package."""
    settings.set(ADAPTER, adapter, "cmdline")
    settings.set("SCHEDULER", "streamspider.scheduler.Scheduler", "cmdline")
    settings.set("DOWNLOADER", "streamspider.scrapy_glue.downloader.Downloader", "cmdline")
    for switch, extension in _SLOW_TO_IMPORT.items():
        if not settings.getbool(switch):
            settings["EXTENSIONS_BASE"].pop(extension, None)
    # In the base, so that users' own settings add to them.
    base = settings["DOWNLOADER_MIDDLEWARES_BASE"]
    base["scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware"] = None
    base.update({f"streamspider.{path}": order for path, order in orders.items()}, "addon")
