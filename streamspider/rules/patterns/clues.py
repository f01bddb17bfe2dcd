"""Fixed text that a URL must hold for a pattern to match it.

An RE2 set is fast while few of its patterns are alive at each byte. Thousands that start with a
wildcard, such as `.*word.*`, stay alive together and cost milliseconds a URL. So those are found
by their fixed text first, and only the few that turn up are run.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from streamspider.rules.patterns.encoded_text import spellings
from streamspider.rules.patterns.syntax import TOKEN

Clue = tuple[bytes, ...]
"""Lower-case spellings of one text, of which a matching URL holds at least one."""

_LONGEST_CLUE = 36
_FIXED = re.compile(r"[-\w/:=&%,;~@!]+|\\[^\w ]", re.ASCII)


def _fixed_texts(pattern: str) -> Iterator[tuple[str, bool]]:
    """Runs of fixed text outside groups, each with whether a repeat stands before it."""
    tokens = [token[0] for token in TOKEN.finditer(pattern)]
    found: list[tuple[str, bool]] = []
    run, depth, after_repeat = "", 0, False
    for token, following in zip(tokens, [*tokens[1:], "."], strict=True):
        required = not depth and following[0] not in "*+?{"
        # Flags and quoting are transparent: a repeat after them may bind to the text before.
        if (token == "|" and not depth) or token.startswith("\\Q"):
            return
        if token.startswith("(?") and token.endswith(")"):
            if found or run:
                return
        elif required and _FIXED.fullmatch(token):
            run += token.removeprefix("\\")
        else:
            if run:
                found.append((run, after_repeat))
            if required and not token.isascii() and token[0] not in "[\\(":
                found.append((token, after_repeat))
            run = ""
            depth += token.startswith("(") - (token == ")")
            after_repeat |= token[0] in "*+{"
    yield from found
    if run:
        yield run, after_repeat


def clues(patterns: Sequence[str]) -> dict[int, Clue]:
    """By position, the rarest fixed text of each pattern in which a repeat comes before it."""
    texts = [list(_fixed_texts(pattern)) for pattern in patterns]
    uses = Counter(text for each in texts for text, _ in each)
    chosen = {}
    for position, each in enumerate(texts):
        if each:
            text, after_repeat = min(each, key=lambda x: (uses[x[0]], x[1], -len(x[0])))
            if after_repeat:
                forms = {form.lower().encode()[:_LONGEST_CLUE] for form in spellings(text)}
                chosen[position] = tuple(sorted(forms))
    return chosen
