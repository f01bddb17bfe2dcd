"""Proxies in a request's `meta`."""


class ChosenProxy(str):
    """A `meta["proxy"]` that we have set. Wherever it is copied, it can be told from a user's."""
