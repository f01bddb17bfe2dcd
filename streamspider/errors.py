"""Errors whose message is written for the user, and shown without a traceback."""


class StreamSpiderError(Exception):
    """Something the user can mend. The message names the cause and the next step."""


class InputError(StreamSpiderError):
    """A crawl file, a seed, an argument or a setting is wrong."""


class ServerError(StreamSpiderError):
    """Redis, RabbitMQ or the disk cannot be used."""


class ExtractionError(StreamSpiderError):
    """One page or document cannot be read. The message names the cause."""


class DocumentError(ExtractionError):
    """The file itself is the cause, so more time or memory would not help."""


class RenderError(ExtractionError):
    """A browser cannot show one page. That may pass."""
