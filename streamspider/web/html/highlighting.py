"""Taking the colours off highlighted code, which would otherwise be most of its page's elements."""

import re

# Highlighters name a token by a letter or two, or with a prefix. `ln` and `gl` are line numbers.
_TOKEN = re.compile(
    rb'<span(?: class="(?!ln|gl)(?:\w{1,3}|(?:hljs-(?!ln|button)|token )[\w -]++)")?+>'
)
_COLOUR = re.compile(rb'<span(?: class="[^"<]*+")?+>')


def without_highlighting(source: bytes, keeps_lines: bool = False) -> bytes:
    """The page less the spans of each `pre` whose spans have nothing but classes.

    Its text and links stay the same, but a selector may no longer match. With `keeps_lines`, a
    `pre` stays as it is unless its spans are plainly tokens, and not its lines or their numbers.
    """
    pieces: list[bytes] = []
    done = end = 0
    for start in _starts_of_code(source):
        if start < end:
            continue
        if (end := source.find(b"</pre", start)) < 0:
            break
        code = (_TOKEN if keeps_lines else _COLOUR).sub(b"", source[start:end])
        if b"<span" not in code and code[4:5] in b"> ":
            pieces += (source[done:start], code.replace(b"</span>", b""))
            done = end
    return b"".join([*pieces, source[done:]]) if pieces else source


def _starts_of_code(source: bytes) -> list[int]:
    # `rfind` is twice as quick as `find` over markup.
    starts, at = [], len(source)
    while (at := source.rfind(b"<pre", 0, at)) >= 0:
        starts.append(at)
    return starts[::-1]
