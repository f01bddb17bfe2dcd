"""Logging in once for all workers, and noticing when the session has lapsed."""


class Unproven(Exception):
    """The session cannot be shown to have held, so the URL is to be tried again later."""
