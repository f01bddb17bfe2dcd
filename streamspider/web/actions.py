"""Which links change something on the site when they are followed.

A verb alone proves nothing, since pages are called "Logout" and "Delete" too. It must stand where
applications put their commands, and most verbs must also be given something to act on.
"""

import re
from collections.abc import Callable
from urllib.parse import unquote

import re2

from streamspider.web.lazy import lazy
from streamspider.web.return_addresses import has_return_address
from streamspider.web.urls import split


def _any(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


# Names are compared in lower case, with their words joined by "_": `addToCart` is `add_to_cart`.
_NOUN = _any(
    "all account article attach(?:ment)? comments? cookies? entry fav(?:ou?rites?)? files? "
    "friends? goods items? messages? msg orders? pages? photo posts? products? reply threads? "
    "topics? users?"
)
_CART = _any(
    "(?:shopping_?)?cart basket bag trolley wish_?list watch_?list (?:product_)?compare "
    "fav(?:ou?rites?|s)? warenkorb panier carrito carrinho carrello"
)
_CART_VERB = _any("add remove delete del drop clear empty update change")
_LOG_OUT = _any(
    "(?:log|sign)_?(?:out|off) login_?out abmelden ausloggen d[eé]connexion cerrar_?sesion "
    "uitloggen wyloguj tuichu (?:用户)?退出(?:登录)?"
)
_ACCOUNT = _any(
    "users? members? accounts? customers? my my_account profile auth oauth2? sso cas saml "
    "sessions? login registration passport security admin identity home index site public "
    "benutzer konto mein[a-z_]* 用户"
)
_ADD_TO_CART = f"add_?(?:(?:to|2)_?)?{_CART}"
# Commands that are whole in themselves.
_WHOLE = _any(
    f"(?:(?:{_NOUN}|member|customer|my|auth|sso|do|ajax)_?)?{_LOG_OUT}(?:_?(?:user|action|all))? "
    "mark_?(?:all|as|forums?|topics?)(?:_?as)?_?(?:un)?read mark(?:un)?read "
    f"(?:clear|empty)_?{_CART} delete_?cookies"
)
# Verbs that no site uses for a view.
_SURE = _any(
    "edit delete del remove destroy erase trash revert rollback undelete purge (?:up|down)_?vote "
    "vote_?(?:up|down) un(?:subscribe|watch|follow|like|vote|favou?rite|star|lock|publish) "
    f"{_ADD_TO_CART} {_CART}_?(?:add|remove) remove_?from_?{_CART} buy_?now "
    "(?:set|switch|change)_?(?:currency|theme|skin|style) submit_?currency toggle_view"
)
# Verbs that name pages and lists too: the vote on a bill, how to subscribe.
_UNSURE = _any(
    "vote like dislike subscribe follow favou?rite bookmark approve reject cancel lock restore "
    "bump digg mark_read"
)
# And these mostly do: flats to buy, a film to watch.
_MOSTLY_VIEWS = _any("buy watch add drop")
_VERB = _any(f"{_SURE} {_UNSURE} {_MOSTLY_VIEWS}")
# Tokens that guard one link against forgery. Those that frameworks put on every link are left out.
_NONCE = _any(
    "sectok wpnonce formhash form_key sesskey sesc authenticity_token atl_token "
    "[cx]srf(?:_?(?:token|key))? csrfmiddlewaretoken xf_?token logouthash mark_time"
)


def _one_of(words: str) -> Callable[[str], object]:
    return lazy(lambda: re.compile(_any(words), re.S).fullmatch)


def _command(verb: str) -> Callable[[str], object]:
    """The verb, alone or with what it acts on."""
    return _one_of(rf"(?:do_?|{_NOUN}_?)?{verb}(?:_?{_NOUN})?(?:_?id)?")


_is_whole = _one_of(_WHOLE)
_is_sure = _command(_SURE)
_is_unsure = _command(_UNSURE)
_is_verb = _command(_VERB)
_has_sure_verb = _one_of(rf"(?:.*_)?{_SURE}(?:_.*)?")
_has_view_word = _one_of(r"(?:.*_)?(?:view|show|list|history|log|results?|help|faq)")
_is_logout = _one_of(_LOG_OUT)
_is_cart = _one_of(_CART)
_is_cart_verb = _one_of(rf"{_CART_VERB}(?:_?{_NOUN})?")
_is_account = _one_of(_ACCOUNT)
_is_adding = _one_of(_ADD_TO_CART)
_is_collection = _one_of(rf"{_NOUN}|articles")
_is_nonce = _one_of(_NONCE)
_is_id = _one_of(r"[0-9]+|[0-9a-f_]{24,}")
_is_year = _one_of(r"(?:19|20)[0-9][0-9]")
_is_id_name = _one_of(rf"\w*_id|[a-z]{{0,7}}id|[ptf]|sku|title|{_NOUN}")
_is_goods_name = _one_of(r"(?:item|product|goods)(?:_?id)?|sku|qty|quantity")
_is_recipient_name = _one_of("u e e?_?mail token key hash")
_is_script = _one_of(r"php[0-9]?|as[hp]x?|jsp|do|action|cgi|pl|cfm")
_is_html = _one_of(r"s?html?")
_is_manual = _one_of(
    "docs? documentation manuals? man[0-9]? reference ref guides? tutorials? help faq kb "
    "commands? cli sdk developers? glossary dictionary define blob tree src"
)
_is_section = _one_of(
    "wiki w title doku_php blogs? news articles? posts? pages? stories tags? tagged topics? t "
    "category categories search library learn how_?to support questions? words? packages?"
)
# Sections under which an application is as likely to be mounted.
_is_mount = _one_of("support learn library")
_is_wiki_script = _one_of(r"(?:edit|delete)(?:_pl|_cgi)?")
_is_wiki_title = _one_of(r"[^\W\da-z_][^-.]*")

_names_command = _one_of(
    "do action act ac a sa op operation cmd command task func method dopost fmdo step veaction "
    "mobileaction fuseaction dispatch logintype mode"
)
_names_route = _one_of("route r q s controller main_page page mod")

_OWN_COMMANDS = {("dopost", "exit"), ("step", "clear")}  # DedeCMS's logout, ECShop's empty cart
_DIRECTIONS = ("up", "down")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[-.]")


def _compile_hint() -> Callable[[bytes], object]:
    """Finds every URL that the rules could accept, in one pass, and few others."""
    options = re2.Options()
    options.case_sensitive = False
    words = _any(f"{_WHOLE} {_VERB} {_NONCE} {_CART}").replace("_", "[-_.]?")
    hint = re2.Set.SearchSet(options)
    hint.Add(rf"(?:[^a-z]|do|{_NOUN}){words}(?:[^a-z]|$|id|{_NOUN}|(?-i:[A-Z]))")
    hint.Add(
        "(?-i:[a-z](?:Edit|Del|Remove))|%E9%80%80%E5%87%BA|d%C3%A9connexion"
        "|%(?:2F|3A)(?:user)?logout|=(?:exit|quit|clear)"
    )
    hint.Compile()
    return hint.Match  # type: ignore[no-any-return]


_may_act = lazy(_compile_hint)


def is_action(url: str) -> bool:
    """Whether following a resolved URL would log out, edit, delete, vote, buy or the like."""
    if not _may_act(url.encode()):
        return False
    if "#" in url:
        page, _, route = url.partition("#")
        return is_action(page) or is_action(f"{split(page)[0]}/{route.lstrip('!/')}")
    path, _, query = split(url)[1].partition("?")
    pairs = (pair.partition("=") for pair in re.split("[&;]", query) if pair)
    params = {_name(unquote(name)): unquote(value) for name, _, value in pairs}
    path = unquote(path.partition(";")[0])
    if url.split("/", 3)[2].startswith(("docs.", "developer.", "help.")):
        path = f"/docs{path}"
    return _query_acts(path, params) or _path_acts(path, params) or _logs_out(path, query)


def _name(text: str) -> str:
    return _WORD_BREAK.sub("_", text).lower().strip("_")


def _has_object(params: dict[str, str]) -> bool:
    """Whether a parameter names something to act on. A page's number does not."""
    return any(value and name != "page" and _is_id_name(name) for name, value in params.items())


def _logs_out(path: str, query: str) -> bool:
    """Whether what could be an article named "logout" is an application's own link."""
    folder, _, last = path.rstrip("/").rpartition("/")
    if has_return_address(query):
        return bool(_is_logout(_name(last.partition(".")[0])))
    is_mounted = _is_mount(folder.removeprefix("/"))
    return bool(is_mounted and last.islower() and last != "abmelden" and _is_logout(_name(last)))


def _query_acts(path: str, params: dict[str, str]) -> bool:
    places = [*re.split(r"[/.]", path)[-2:], params.get("controller", "")]
    is_cart = any(_is_cart(_name(place)) for place in places)
    is_account = any(_is_account(_name(place)) for place in places)
    # These two names are too common to count alone.
    is_signed = "hash" in params or "token" in params
    for name, value in params.items():
        if value and (_is_nonce(name) or (is_signed and _is_verb(name))):
            return True
        if _names_command(name):
            is_exit = is_account and _name(value) in ("exit", "quit")
            acts = is_exit or _command_acts(name, _name(value), params, is_cart)
        elif _names_route(name):
            acts = _route_acts(name, value, params)
        elif name == "title":
            acts = _is_special_logout(value)
        else:
            acts = _flag_acts(name, _name(value), is_cart)
        if acts:
            return True
    return False


def _command_acts(name: str, command: str, params: dict[str, str], is_cart: bool) -> bool:
    """As in `?do=edit`, `?task=user.logout` or `?action=vote&id=12`."""
    if _is_whole(command) or (name, command) in _OWN_COMMANDS:
        return True
    if is_cart and _is_cart_verb(command):
        return True
    if _is_sure(command) or _has_sure_verb(command):
        return command.startswith("toggle") or not _has_view_word(command)
    if command == "watch":
        return "title" in params
    if _is_unsure(command):
        return name == "action" or _has_object(params)
    has_verb = _is_verb(command) or command.startswith(("drop_", "add_to_"))
    return name != "mode" and bool(has_verb) and _has_object(params)


def _route_acts(name: str, route: str, params: dict[str, str]) -> bool:
    """As in `?route=checkout/cart.add` or `?page=logout`."""
    if "/" in route:
        return _path_acts(re.sub(r"[.|]", "/", route), params)
    # In `q` and `s`, one word is a search. A capital marks a wiki's title.
    return name not in ("q", "s") and route.islower() and bool(_is_whole(_name(route)))


def _flag_acts(name: str, value: str, is_cart: bool) -> bool:
    """As in `?logout`, `?add-to-cart=12` or `?vote=up`."""
    if value in ("0", "false", "no"):
        return False
    if _is_whole(name):
        return True
    if _is_sure(name) or (is_cart and _is_cart_verb(name)):
        return bool(_is_id(value)) or value == "true" or (name != "remove" and "_" in name)
    if _is_unsure(name) or name == "buy":
        return value in _DIRECTIONS or (_is_record(value) and value != "1")
    return False


def _is_record(name: str) -> bool:
    return bool(_is_id(name)) and not _is_year(name)


def _is_special_logout(title: str) -> bool:
    """MediaWiki's `Special:UserLogout`, whose two halves are translated."""
    space, _, name = title.partition(":")
    return space.lower().startswith(("spe", "spé", "特殊")) and bool(_is_whole(_name(name)))


def _path_acts(path: str, params: dict[str, str]) -> bool:
    segments = [segment for segment in path.split("/") if segment]
    if not segments:
        return False
    if _is_special_logout(segments[-1]):
        return True
    stem, _, ending = segments[-1].rpartition(".")
    is_script, is_static = bool(stem and _is_script(ending)), bool(stem and _is_html(ending))
    if is_script or is_static:
        segments[-1] = stem
    names = [_name(segment) for segment in segments]
    for index, name in enumerate(names):
        parent, left = names[index - 1] if index else "", len(names) - index - 1
        if _is_manual(name) or (_is_year(parent) and name.isdigit() and len(name) <= 2):
            return False  # what follows is the name of a chapter or of a dated post
        if left and _edits_wiki(parent, segments[index], segments[index + 1]):
            return not is_static
        if _is_section(parent) and not is_script and not (left and _is_collection(parent)):
            continue  # an article's name, unlike `/posts/delete/12`
        if _is_whole(name):
            # In German, one "signs off" a car or a newsletter too.
            may_be_title = is_static or segments[index][0].isupper() or name == "abmelden"
            acts = is_script or not may_be_title or not parent or bool(_is_account(parent))
        elif _is_cart(parent) and _is_cart_verb(name):
            acts = True
        elif left <= 3 and _is_verb(name):
            acts = _verb_acts(names, index, params, is_static)
        else:
            acts = name == "form_key" and left > 0
        if acts:
            return True
    return False


def _edits_wiki(parent: str, verb: str, title: str) -> bool:
    """As in `/edit/Main_Page`, or in `/bin/edit/Main/WebHome` of TWiki, Foswiki and XWiki."""
    if parent not in ("", "w", "wiki", "bin") or not verb.islower():
        return False
    return bool(_is_wiki_script(_name(verb)) and _is_wiki_title(title))


def _verb_acts(names: list[str], index: int, params: dict[str, str], is_static: bool) -> bool:
    """Whether the verb at `index` of a path is given something to act on."""
    verb, before, after = names[index], names[max(0, index - 2) : index], names[index + 1 :]
    if after and _is_adding(verb):
        return True
    if not all(_is_id(name) or name in ("id", *_DIRECTIONS) for name in after):
        return False
    follows_record = bool(before) and _is_record(before[-1]) and not is_static
    if verb == "buy":
        return follows_record or any(map(_is_goods_name, params))
    if _is_sure(verb):
        is_member = len(before) == 2 and (before[0] == "wiki" or _is_collection(before[0]))
        is_given = _has_object(params) or any(map(_is_recipient_name, params))
        return bool(follows_record or (is_member and not is_static) or after or is_given)
    if _is_unsure(verb):
        precedes_record = not is_static and not all(map(_is_year, after))
        return follows_record or precedes_record or (not after and _has_object(params))
    return False
