"""Which of a browser's requests a page's content may depend on, and which only read."""

import re
from collections.abc import Mapping

from streamspider.web.actions import is_action
from streamspider.web.urls import host_of, split

_NEEDED_KINDS = ("Script", "Stylesheet", "XHR", "Fetch", "Preflight", "Document", "Other")
_MEDIA = re.compile(
    r"[^?]*\.(?:png|jpe?g|gif|webp|avif|ico|bmp|mp[34]|m4[as]|m3u8|webm|ogg|flv|woff2?|ttf|otf)"
    r"(?:\?|$)",
    re.IGNORECASE,
).match
# These only count visitors or sell them. No page's text comes from them.
_COUNTERS = re.compile(
    r"(?:^|\.)(?:google-analytics\.com|googletagmanager\.com|googlesyndication\.com"
    r"|doubleclick\.net|analytics\.google\.com|cloudflareinsights\.com|hotjar\.com|clarity\.ms"
    r"|scorecardresearch\.com|mc\.yandex\.ru|connect\.facebook\.net|ingest\.sentry\.io"
    r"|hm\.baidu\.com|push\.zhanzhang\.baidu\.com|zz\.bdstatic\.com|cnzz\.com|51\.la"
    r"|mmstat\.com|fonts\.googleapis\.com)$"
).search
# These stay open until the server has news, and would hold the site's permit meanwhile.
_LIVE_CHANNEL = re.compile(
    r"[^?]*/(?:socket\.io/\?|sockjs(?:-node)?/(?:info|\d+/)|message-bus/\w+/poll|cometd/connect)"
).match
_MUTATION = re.compile(
    rb"""["']query["']\s*:\s*["'](?:\s|\\[nrt])*+mutation\s*+\w*+\s*+[({]"""
).search


def is_needed(url: str, kind: str, headers: Mapping[str, str]) -> bool:
    """False for images, media, fonts, beacons, prefetches and live channels."""
    target = split(url)[1]
    return kind in _NEEDED_KINDS and not (
        headers.get("Accept", "").startswith(("image/", "text/event-stream"))
        or "prefetch" in headers.get("Sec-Purpose", headers.get("Purpose", ""))
        or (kind != "Script" and _MEDIA(target))
        or _LIVE_CHANNEL(target)
        or _COUNTERS(host_of(url))
    )


def acts(url: str, kind: str, method: str, body: bytes) -> bool:
    """Whether it may change something. Many pages get their text by POST, so not each one does."""
    if method not in ("GET", "HEAD", "OPTIONS", "POST") or (method, kind) == ("POST", "Document"):
        return True
    is_code = kind == "Stylesheet" or (kind == "Script" and ".js" in url.partition("?")[0][-4:])
    return (not is_code and is_action(url)) or bool(_MUTATION(body))
