"""A way out of the downloader that passes none of the project's middlewares."""

from scrapy.http import Response


class Escape(BaseException):
    """Scrapy shows every `Exception` to the middlewares, which may retry it or blame a proxy."""

    def __init__(self, result: Response | Exception) -> None:
        super().__init__()
        self.result = result
