"""Whether a page needs a browser: guessed from its source, and judged by what one made of it."""

import re
from functools import partial
from itertools import pairwise

from streamspider.web.html.document import Document
from streamspider.web.html.prices import AMOUNT

# In characters. A shell's text may be a whole menu, if no tag marks it as one.
_LONGEST_SHELL, _LONGEST_NOTE, _LONGEST_BANNER, _LONGEST_TRACKER = 1000, 200, 1200, 1500
_SENTENCE_WORDS, _ITEM_WORDS, _FEWEST_NEW_WORDS, _SKELETON_LEVELS = 12, 6, 3, 4

_pattern = partial(re.compile, flags=re.I | re.S)
# An element that is never closed runs to the end, so that no text is searched twice.
_SCRIPT = _pattern(r"(<script[^>]*+).*?(?:</script|\Z)")
_UNSEEN = _pattern(
    r"<!--.*?(?:-->|\Z)|<(script|style|title|noscript|template|svg)[\s>].*?(?:</\1>|\Z)"
)
_FURNITURE = _pattern(r"<(nav|header|footer|aside|h1)[\s>].*?(?:</\1>|\Z)")
_ACTIVE = _pattern(r"<script[^<>]*+|on(?:load|error|pageshow)\s*+=|shadowroot")
_DATA = _pattern(r"""\stype=["']?(?:[\w/+]{0,30}json|importmap|speculation|text/(?:x-)?template)""")
_TRACKER = _pattern(
    r"analytics|googletag|gtag|hm\.baidu|cnzz|51\.la|matomo|piwik|plausible|umami|beacon|fbevents"
    r"|adsbygoogle|hotjar|clarity\.ms|metrika|statcounter|goatcounter|/cdn-cgi/"
)
_TAG = _pattern(r"<[^<>]*+>|&nbsp;")
_EMPTY = _pattern(r"<([a-z][\w-]*+)[^<>]*+>(?:\s|&nbsp;)*+</\1>")
_MOUNT = _pattern(r"<\w++-|<(?:div|section|article|ul|ol|table|tbody|p)\s[^<>]*(?:id|class)=")
_ROOT = _pattern(
    r"<(?:main|redoc|rapi-doc|app-root|\w++-app|(?:router|ng|ui)-(?:view|outlet))[\s>]"
    r"|<(?:div|section|article)(?=\s)[^<>]*\s(?:(?:data-)?(?:ng|ui)-view|id=[\"']?_*+(?:main"
    r"|content|(?:q-|react-|vue-)?(?:app|root)|app-root|next|nuxt|gatsby|svelte)[\"'\s>])"
)
_MEDIA = _pattern(
    r"<(?:video|audio|i?frame|object|embed|canvas|textarea|select|input(?![^<>]*hidden)"
    r"|img(?![^<>]*(?:logo|splash|spinner|\bload(?!ing=))))[\s/>]"
)
_BINDING = _pattern(r"\s(?:v-(?:for|if|cloak)|ng-(?:app|repeat))\b|new Vue\(|createApp\(")
_WAITING = _pattern(
    r"\W{0,5}(?:(?:loading|please wait|cargando|carregando|chargement|wird geladen|загрузка|로딩)"
    r"(?:.{0,40}(?:\.\.|…|wait))?|.{0,8}(?:[加载載][载載入]中|正在加[载載]|请稍[候等后]|読み込み中).{0,10})\W{0,5}"
)
_PLEA = _pattern(
    r"(?:enabl|requir|turn on|without|a[ck]tiv|启用|开启|支持).{0,40}javascript(?!.{0,20}comments)"
    r"|javascript.{0,40}(?:enabl|disabl|requir|a[ck]tiv|有効)"
)
_SMALL_PRINT = _pattern(
    r"©|copyright|rights reserved|版权|ICP备|(?:up\w{4,5} your|outdated) browser"
)
_BANNER = _pattern(
    r"(?:\b(?:we|wir|nous)|site) (?:\w{1,9} )?(?:use|verwende|nutz|utilis)\w{0,4} "
    r"(?:\S{1,20} ){0,2}cookies|使用.{0,6}cookie|cookies? (?:policy|settings|preferences|notice)"
    r"|(?:use of|accept|allow|reject)(?: all)? cookies|(?:value|respect) your privacy"
)
_VOLATILE = _pattern(
    r"\b(?:\d{1,4}|an?|a few) ?(?:sec|min|hour|day|week|month|year|[smhdwy]\b)[a-z]{0,5} ago"
    r"|just now|\d{1,4} ?(?:秒|分钟|小时|天|周|个月|年)前|刚刚|[今昨前]天|星期."
    r"|\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?"
    r"|\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[/.]\d\d?[/.]\d{4}|\b[a-z]{2,6}day\b"
    r"|\b(?:\d\d? )?(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]{0,6}(?: \d\d?)?,? \d{4}"
    r"|\d[\d,.]{0,12}k? ?(?:views?|visits|visitors|likes?|shares?|min read|[次人]?(?:阅读|浏览))"
    r"|(?:views|visits|visitors|阅读|浏览|访问|访客|点击)[量数次]{0,2}[ :：(（]{0,3}"
    r"\d[\d,]{0,12} ?[次人]?"
)
_BUTTONS = _pattern(
    r"(?:\W|\b(?:copy|copied|code|clipboard|link|share|tweet|print|email|facebook|twitter|x|via"
    r"|linkedin|whatsapp|reddit|pinterest|telegram|accept|reject|decline|allow|agree|all|only|ok"
    r"|necessary|manage|customi[sz]e|settings|preferences|privacy|policy|got it|close|learn more"
    r"|table of|contents|in this article|this page|on|back|to|top)\b|复制|代码|链接"
    r"|分享到?|微信|新浪|微博|QQ|空间|朋友圈|好友|(?:文章|本文)?目录"
    r"|[返回到]{2}顶部|接受|同意|拒绝|全部|我?知道了|关闭)*+"
)
_QUOTED = _pattern(r""""[^"\n]*+"|'[^'\n]*+'""")
_NUMBER_OR_NONCE = _pattern(r"\d++|\snonce=[^\s>]*+")
_NUMBERING = _pattern(r"^\d\d?(?:\.\d\d?){0,4}\.? (?=\D)")
# Chinese and Japanese put no space between words, so each character stands for one.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\d+|[^\W\d\u3040-\u30ff\u3400-\u9fff]+")


def has_scripts(html: str) -> bool:
    """Whether a browser could make anything else of this page. Data blocks alone do not count."""
    return any(not _DATA.search(found[0]) for found in _ACTIVE.finditer(html))


def is_shell(document: Document) -> bool:
    """Whether the page looks like an empty shell that scripts are to fill.

    The text is judged first, so that an ordinary page costs no search of its source.
    """
    text, html = document.text, document.html
    if len(text) > _LONGEST_SHELL or document.redirect:
        return False
    lines = text.splitlines()
    if any(map(_is_prose, lines)) or not _has_own_scripts(html):
        return False
    markup = _UNSEEN.sub("", html)
    if _has_empty_root(markup) or ("{{" in text and _BINDING.search(html)):
        return True
    if _MEDIA.search(content := _FURNITURE.sub("", markup)):
        return False
    if notes := [line for line in lines if _is_placeholder(line)]:
        return len(text) - sum(map(len, notes)) <= _LONGEST_NOTE
    has_mount = any(_MOUNT.match(empty[0]) for empty in _EMPTY.finditer(content))
    return (has_mount or not text) and not _TAG.sub("", content).strip()


def template_of(document: Document) -> str:
    """What a page gives its scripts to do: which they are, and which places wait to be filled.

    Numbers and quoted text are left out of inline scripts, since those differ from page to page.
    """
    html, parts = document.html, set[str]()
    for script in _SCRIPT.finditer(html):
        if not _DATA.search(script[1]):
            parts.add(script[1] + _QUOTED.sub("", script[0][len(script[1]) :][:_LONGEST_TRACKER]))
    parts.update(found[0] for found in _EMPTY.finditer(html) if _MOUNT.match(found[0]))
    parts.update(line for line in document.text.splitlines() if _WAITING.fullmatch(line))
    return "".join(sorted({_NUMBER_OR_NONCE.sub("", part) for part in parts}))


def has_more_text(plain: Document, rendered: Document) -> bool:
    """Whether rendering found content that the plain page lacks. When unsure, it did.

    Pairs of neighbouring words are compared, so that moved or repeated text adds nothing, and a
    label that stands in many places counts once.
    """
    known = set(plain.text.splitlines())
    added = set(rendered.text.splitlines()) - known
    added = {line for line in added if not (_BUTTONS.fullmatch(line) or _WAITING.fullmatch(line))}
    banner = {line for line in added if _BANNER.search(line)}
    if not (added := added if sum(map(len, banner)) > _LONGEST_BANNER else added - banner):
        return False
    old = [words for line in known if (words := _steady_words(line))]
    firsts, lasts = {words[0] for words in old}, {words[-1] for words in old}
    pairs = {pair for words in old for pair in pairwise(words)}
    pairs |= {("", word) for words in old for word in words}
    spelled = {"".join(words) for words in old}  # Highlighting may cut a word in two.
    new: set[tuple[str, str]] = set()
    for line in added:
        if "".join(words := _steady_words(line)) not in spelled:
            unknown = set(pairwise(["", *words])) - pairs
            unknown = {(a, b) for a, b in unknown if a not in lasts or b not in firsts}
            new |= unknown
            # Items of a list often differ in a single word.
            is_item = unknown and (len(words) >= _ITEM_WORDS or AMOUNT.search(line))
            if is_item or len(new) >= _FEWEST_NEW_WORDS:
                return True
    # One word is enough where the page was waiting for it.
    return bool(new) and (not old or any(map(_WAITING.fullmatch, known)) or is_shell(plain))


def _is_placeholder(line: str) -> bool:
    return bool(_WAITING.fullmatch(line) or (len(line) <= _LONGEST_NOTE and _PLEA.search(line)))


def _is_prose(line: str) -> bool:
    """Whether it is a sentence of the page's own. A menu on one line is long, but has no stops."""
    has_stops = line.endswith((".", "!", "?")) or any(stop in line for stop in "，。！？")
    if not has_stops or len(_WORD.findall(line)) < _SENTENCE_WORDS:
        return False
    return not (_is_placeholder(line) or _SMALL_PRINT.search(line) or _BANNER.search(line))


def _has_own_scripts(html: str) -> bool:
    """Whether anything runs that does more than count visitors."""
    return "shadowrootmode" in html or any(
        len(script[0]) > _LONGEST_TRACKER or not _TRACKER.search(script[0])
        for script in _SCRIPT.finditer(html)
        if not _DATA.search(script[1])
    )


def _has_empty_root(markup: str) -> bool:
    """Whether an app's root holds nothing, or only a skeleton of empty elements."""
    for _ in range(_SKELETON_LEVELS):
        if any(_ROOT.match(empty[0]) for empty in _EMPTY.finditer(markup)):
            return True
        markup = _EMPTY.sub(lambda empty: "." if _MEDIA.match(empty[0]) else "", markup)
    return False


def _steady_words(line: str) -> list[str]:
    """Its words, less dates, counters and the number that a table of contents puts before it."""
    return _WORD.findall(_NUMBERING.sub("", _VOLATILE.sub(" ", line)).lower())
