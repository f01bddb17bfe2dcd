"""From a stored fetch to its message of today. `reread` runs in a child process."""

from typing import Any

from streamspider.control.replay.captures import Capture, Origin
from streamspider.extract.children import Children, Limits
from streamspider.extract.page import MADE_FIELDS, Source, kind_of, read
from streamspider.rules import Policy, Rules
from streamspider.web.charsets import decode
from streamspider.web.encoders import encode
from streamspider.web.media import essence_of
from streamspider.web.stand_ins import stand_in_page
from streamspider.web.urls import resolve

Message = dict[str, Any]


def completed(message: Message) -> Message:
    """With every field that a message always has, in the usual order."""
    blank = {"url": "", "html": "", "charset": "utf-8", "content_type": "", "time": 0, "id": ""}
    rest = {"event": "new", "status": 200, "crawl": "", "depth": 0, "digest": "0" * 16}
    return blank | rest | message


async def reread_in_child(
    capture: Capture, policy: Policy, rules: Rules, children: Children
) -> Message | None:
    limits = Limits(policy.extract_timeout, policy.extract_memory)
    async with children.turn("replay"):
        return await children.run(reread, capture, policy, rules.is_for_ai, limits=limits)


def reread(capture: Capture, policy: Policy, is_for_ai: bool) -> Message | None:
    """None if today's crawl would not publish it. Raises `ExtractionError`."""
    body, content_type = _as_sent(capture)
    url, stored = capture.url, capture.message
    kind = kind_of(url, content_type, body, policy.types, capture.disposition)
    if kind not in policy.types:
        return None
    message = {key: value for key, value in stored.items() if key not in MADE_FIELDS}
    if isinstance(previous := message.pop("previous", None), dict) and (
        watched := {name: previous[name] for name in policy.watched if name in previous}
    ):
        message["previous"] = watched
    if message.get("event") == "unchanged":
        message["event"] = "changed"  # or consumers would pass over what is new in it
    headers = capture.robots_tags, capture.link_headers
    source = Source(
        body,
        url,
        content_type,
        kind == "html",
        *headers,
        opt_outs=is_for_ai,
        disposition=capture.disposition,
    )
    page = read(source, policy)
    if capture.origin != Origin.MESSAGE or "digest" not in message:
        # No crawl of ours may have judged it, and it lacks what else the parse gives.
        document = page.document
        if (
            (policy.robots_meta and document.noindex)
            or (is_for_ai and (document.noai or document.tdm_reservation))
            or document.redirect
            or (kind == "html" and policy.soft_errors and stand_in_page(document))
        ):
            return None
        message.setdefault("digest", document.digest.hex())
        if document.canonical and (
            named := resolve(document.canonical, document.base, document.charset)
        ):
            message["canonical"] = named
    made = page.made()
    if isinstance(capture.body, str) and "charset" in stored:
        made["charset"] = stored["charset"]
    return completed(message | made)


def _as_sent(capture: Capture) -> tuple[bytes, str]:
    """A body and its Content-Type. Text goes back to its charset, which its links' queries use."""
    if not isinstance(text := capture.body, str):
        return text or b"", capture.content_type
    essence, charset = essence_of(capture.content_type), capture.message.get("charset", "utf-8")
    if charset != "utf-8":
        content_type = f"{essence}; charset={charset}"
        if decode(body := encode(text, charset), content_type)[0] == text:
            return body, content_type
    return text.encode(), f"{essence}; charset=utf-8"
