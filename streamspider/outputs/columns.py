"""Which columns a crawl's table has, and what a message puts in each."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from streamspider.outputs.delivery import fetch_time
from streamspider.outputs.front_matter import OF_METADATA
from streamspider.rules import Policy, Rules

_FIRST = ("url", "event", "time_utc")
_OF_EVENTS = {"moved": "moved_to", "withdrawn": "reason"}
_LONG = ("text", "markdown")  # last, or they would push the fields off the screen


@dataclass(frozen=True, slots=True)
class Columns:
    """The message's own columns, those of its `fields`, and those of their `previous` values."""

    own: tuple[str, ...] = _FIRST
    fields: tuple[str, ...] = ()
    previous: tuple[str, ...] = ()
    long: tuple[str, ...] = ()

    @classmethod
    def of(cls, rules: Rules) -> Self:
        """One table serves all patterns. Fields of one name share a column."""
        used = (rules.default, *rules.patterns) if rules.whitelists_seed_hosts else rules.patterns
        policies = [rule.policy for rule in used if not rule.deny and rule.policy.publish]
        made = {name for policy in policies for name in _made_by(policy)}
        of_events = (name for event, name in _OF_EVENTS.items() if event in rules.events)
        return cls(
            (*_FIRST, *of_events, *(name for name in ("title", *OF_METADATA) if name in made)),
            _distinct(name for policy in policies for name in policy.fields),
            _distinct(name for policy in policies for name in policy.watched),
            tuple(name for name in _LONG if name in made),
        )

    def with_fields_of(self, messages: Iterable[dict[str, Any]]) -> Self:
        """These columns, and one for each field that would otherwise be lost."""
        fields, previous = dict.fromkeys(self.fields), dict.fromkeys(self.previous)
        for message in messages:
            fields |= dict.fromkeys(_record(message))
            previous |= dict.fromkeys(_table(message, "previous"))
        return replace(self, fields=tuple(fields), previous=tuple(previous))

    def headings(self) -> list[str]:
        """No two are the same. A field whose name is taken is `fields.NAME`."""
        previous = [f"previous.{name}" for name in self.previous]
        others, fields = {*self.own, *previous, *self.long}, []
        taken = others | set(self.fields)
        for name in self.fields:
            if name in others:
                while name in taken:
                    name = f"fields.{name}"
                taken.add(name)
            fields.append(name)
        return [*self.own, *fields, *previous, *self.long]

    def values(self, message: dict[str, Any]) -> list[Any]:
        moment = fetch_time(message.get("time"))
        own = message | _table(message, "metadata")
        own["time_utc"] = moment and f"{moment:%Y-%m-%d %H:%M:%S}"
        return [
            *map(own.get, self.own),
            *map(_record(message).get, self.fields),
            *map(_table(message, "previous").get, self.previous),
            *map(message.get, self.long),
        ]


def _made_by(policy: Policy) -> list[str]:
    # A document always has its text, but beside fields that would only repeat them.
    has_text = policy.text or (policy.types != ("html",) and not (policy.fields or policy.markdown))
    made = ["title"] if has_text or policy.markdown else []
    return (
        made
        + ["text"] * has_text
        + ["markdown"] * policy.markdown
        + [*OF_METADATA] * policy.metadata
    )


def _record(message: dict[str, Any]) -> dict[str, Any]:
    """An item from a user's own callback is a record as it stands."""
    if "event" in message or "fields" in message:
        return _table(message, "fields")
    return {name: value for name, value in message.items() if name != "url"}


def _table(message: dict[str, Any], key: str) -> dict[str, Any]:
    return table if isinstance(table := message.get(key), dict) else {}


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))
