"""Important pages first, by On-line Page Importance Computation (Abiteboul et al., 2003)."""

from streamspider.strategies.base import LOWEST_SCORE, Page, Scores, Strategy


class Importance(Strategy):
    """The strategy that fetches much-linked pages first.

    A fetched page shares its score among its links, and a waiting URL adds up its shares. A page
    passes on only what it was given since its last fetch, so revisits inflate nothing.
    """

    combine = "sum"
    needs_link_text = False

    def score(self, page: Page) -> Scores:
        share = max(page.score / max(len(page.links), 1), LOWEST_SCORE)
        return Scores([share] * len(page.links))
