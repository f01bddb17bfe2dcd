"""Links that need not be offered again for a while."""

_GENERATION_SIZE = 150_000
LONGEST_MEMORY = 3600.0


class LinkCache:
    """Maps the hash of a link to the time until which it is settled.

    It has two generations: when the young one is full, whatever only the old one has is forgotten.
    """

    def __init__(self) -> None:
        self.young: dict[int, float] = {}
        self._old: dict[int, float] = {}

    def settled_until(self, key: int) -> float:
        until = self.young.get(key)
        if until is None:
            until = self._old.get(key, 0.0)
            if until:
                self.settle(key, until)
        return until

    def settle(self, key: int, until: float) -> None:
        if len(self.young) >= _GENERATION_SIZE:
            self._old, self.young = self.young, {}
        self.young[key] = until
