"""What to fetch next, and when again. Strategies only score: they do no I/O."""

from streamspider.strategies.base import Link, Page, Scores, Strategy
from streamspider.strategies.loading import load_strategy

__all__ = ["Link", "Page", "Scores", "Strategy", "load_strategy"]
