"""News that waits for a partition's next batch."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from streamspider.frontier.batch import MAX_OFFERS, MAX_OUTCOMES, Batch, Finished, Referral, Trace
from streamspider.frontier.entries import Answer, Offer, Outcome, Verdict

OnAnswers = Callable[[list[Answer]], None]
_FIRST_BATCHES, _MOST_BATCHES = 2, 40


@dataclass(slots=True)
class PendingBatch:
    """A batch, and who waits for its results."""

    batch: Batch = field(default_factory=Batch)
    on_answers: list[OnAnswers] = field(default_factory=list)
    on_owner: list[Callable[[str], None]] = field(default_factory=list)
    on_trace: list[Callable[[Trace], None]] = field(default_factory=list)
    on_news: list[Callable[[bool], None]] = field(default_factory=list)
    on_slot: list[Callable[[bool], None]] = field(default_factory=list)
    on_home: list[Callable[[int], None]] = field(default_factory=list)
    on_stored: list[Callable[[], None]] = field(default_factory=list)

    @property
    def frees_urls(self) -> bool:
        """Whether a claim after this batch may find what one before it did not."""
        batch = self.batch
        return bool(batch.releases or batch.offers or batch.robots) or any(
            outcome.verdict != Verdict.DONE or outcome.next_entry for outcome in batch.outcomes
        )

    @property
    def is_awaited(self) -> bool:
        questions = (self.on_owner, self.on_trace, self.on_news, self.on_slot, self.on_home)
        return bool(self.batch.releases or self.on_stored or any(questions))

    def deliver(self, finished: Finished) -> None:
        for on_answers, answers in zip(self.on_answers, finished.answers, strict=True):
            on_answers(answers)
        for on_owner, owner in zip(self.on_owner, finished.owners, strict=True):
            on_owner(owner)
        for on_trace, trace in zip(self.on_trace, finished.traces, strict=True):
            on_trace(trace)
        for on_news, is_news in zip(self.on_news, finished.news, strict=True):
            on_news(is_news)
        for on_slot, is_granted in zip(self.on_slot, finished.slots, strict=True):
            on_slot(is_granted)
        for on_home, home in zip(self.on_home, finished.homes, strict=True):
            on_home(home)
        for on_stored in self.on_stored:
            on_stored()


class Outbox:
    """Small news goes into the next batch. Offers and outcomes queue up for a share of each."""

    def __init__(self) -> None:
        self._next: PendingBatch | None = None
        self.offers: deque[tuple[list[Offer], bytes, Referral, OnAnswers]] = deque()
        self.outcomes: deque[Outcome] = deque()
        self._room = _FIRST_BATCHES  # of one round trip

    def __bool__(self) -> bool:
        return bool(self._next or self.offers or self.outcomes)

    @property
    def pending(self) -> PendingBatch:
        if self._next is None:
            self._next = PendingBatch()
        return self._next

    @property
    def is_urgent(self) -> bool:
        """Whether anything waits for this news. URLs that are simply done can go with the next."""
        return bool(self.offers or (self._next and self._next.is_awaited)) or any(
            outcome.verdict != Verdict.DONE for outcome in self.outcomes
        )

    def take(self) -> list[PendingBatch]:
        """All that there is, or as much as one round trip is to carry."""
        batches: list[PendingBatch] = []
        while self and len(batches) < self._room:
            batches.append(self._take_one())
        return batches

    def adapt(self, batches: int, seconds: float, longest: float) -> None:
        """Fit later round trips to the time that this many batches took.

        Renewals and releases wait for a round trip to end, however narrow the line is.
        """
        if seconds > longest:
            self._room = max(min(self._room, int(batches * longest / seconds)), 1)
        elif batches >= self._room and 2 * seconds < longest:
            self._room = min(2 * self._room, _MOST_BATCHES)

    def _take_one(self) -> PendingBatch:
        pending, self._next = self.pending, None
        room = MAX_OFFERS
        while self.offers and (room == MAX_OFFERS or len(self.offers[0][0]) <= room):
            offers, source, referral, on_answers = self.offers.popleft()
            pending.batch.offers.append((offers, source))
            pending.batch.referrers.append(referral)
            pending.on_answers.append(on_answers)
            room -= len(offers)
        for _ in range(min(len(self.outcomes), MAX_OUTCOMES)):
            pending.batch.outcomes.append(self.outcomes.popleft())
        return pending
