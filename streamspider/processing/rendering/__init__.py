"""Reading a page in a browser: when to, with which requests, and what to make of it."""

from typing import NamedTuple

from streamspider.extract.page import Extraction


class Shown(NamedTuple):
    """A page as it is to be published: as it was sent, or as a browser shows it."""

    page: Extraction
    html: bytes = b""  # the browser's; empty if it is the page as it was sent
    redirect: str = ""
    is_turned_away: bool = False  # its site has refused one of its requests
    has_asked: bool = False  # its scripts have fetched data from its site
    failure: str = ""  # if it has one, only the page's links are to be used
