"""Surfacing search forms. A survey's state travels with its next submission."""

import time

from streamspider.frontier.entries import Flag, Mode, Offer
from streamspider.frontier.offers import make_offer, screen
from streamspider.reasons import Reason
from streamspider.strategies.survey import Survey
from streamspider.web.forms import find_forms
from streamspider.web.html.document import Document
from streamspider.web.urls import resolve
from streamspider.worker.links import Links
from streamspider.worker.offerer import Offerer
from streamspider.worker.tasks import Task


class Surveys:
    def __init__(self, links: Links, offerer: Offerer) -> None:
        self._links, self._offerer = links, offerer

    def start(self, task: Task, document: Document) -> None:
        """The seen set lets each form be surveyed once per `expire`, however many pages have it."""
        policy = task.rule.policy
        for form in find_forms(document.html, document.base, document.charset):
            key = f"form {form.key}"
            if self._links.is_new(key):
                links = _links_of(document)
                survey = Survey.start(
                    form, document.text, links, policy.form_values, policy.form_budget
                )
                run = f"{key} {time.time_ns()}"
                if offer := self._submission(task, survey, key, run, task.entry.depth + 1):
                    self._links.offer_once(task, key, offer)

    def advance(self, task: Task, document: Document | None) -> None:
        """Learn from a submission, which failed if there is no document, and make the next."""
        payload = task.entry.payload
        if "survey" not in payload or task.entry.flags & Flag.RELINK:
            return
        survey = Survey.unpack(payload["survey"])
        survey.learn(_links_of(document) if document else (), document.text if document else "")
        # The key names the step, so a submission that is repeated after a crash forks nothing.
        key = f"{payload['run']} {survey.step}"
        if offer := self._submission(task, survey, key, payload["run"], task.entry.depth):
            self._offerer.offer([offer], task)

    def _submission(
        self, task: Task, survey: Survey, key: str, run: str, depth: int
    ) -> Offer | None:
        book, url = self._links.versioned_rules, survey.url and resolve(survey.url)
        if not url:
            return None
        rule = screen(book.rules, url, depth)
        if isinstance(rule, Reason):
            self._offerer.skip(task, url, rule)
            return None
        payload = {"survey": survey.pack(), "run": run}
        mode = Mode.UNCAPPED | Mode.ESSENTIAL
        return make_offer(book, url, rule, depth, payload=payload, key=key.encode(), mode=mode)


def _links_of(document: Document) -> list[str]:
    urls = (resolve(href, document.base, document.charset) for href in document.hrefs[:2000])
    return [url for url in urls if url]
