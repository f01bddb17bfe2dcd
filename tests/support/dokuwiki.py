"""Debian's DokuWiki under PHP's own web server, with a configuration and data of its own."""

import hashlib
import json
import os
import random
import socket
import subprocess
import time
from dataclasses import dataclass
from http.cookiejar import CookieJar
from urllib.parse import quote, urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from tests.support.servers import HOST, Server
from tests.support.system import require_file, require_program

USER, _PASSWORD = "reader", "secret"
_EDIT_AND_UPLOAD = 8
_DATA_FOLDERS = "attic cache index locks log media media_attic media_meta meta pages tmp"

# The defaults, but for: pages may be indexed at once, and nothing is asked of other hosts.
_SETTINGS = """<?php
$conf['savedir'] = __DIR__ . '/../data';
$conf['title'] = 'Handbook';
$conf['useacl'] = 1;
$conf['indexdelay'] = 0;
$conf['updatecheck'] = 0;
$conf['dnslookups'] = 0;
"""
# Runs before each request, and logs it with the user that DokuWiki took it for.
_ROUTER = """<?php
define('DOKU_CONF', __DIR__ . '/conf/');
register_shutdown_function(function () {
    $entry = [$_SERVER['REQUEST_URI'], http_response_code(), $_SERVER['REMOTE_USER'] ?? ''];
    file_put_contents(__DIR__ . '/requests.jsonl', json_encode($entry) . "\\n", FILE_APPEND);
});
return false;
"""
# Saves pages as the editor does, with their history.
_SAVER = """<?php
define('DOKU_CONF', __DIR__ . '/conf/');
define('NOSESSION', 1);
$_SERVER += ['HTTP_HOST' => 'localhost', 'SERVER_PORT' => 80];
require $argv[1] . '/inc/init.php';
foreach (json_decode(stream_get_contents(STDIN), true) as $id => $text) {
    saveWikiText($id, $text, 'edited');
}
"""
_WORDS = (
    "river stone engine garden window signal harbour ladder copper meadow lantern bridge winter "
    "market valley needle orchard furnace compass timber carries follows measures repairs opens "
    "holds crosses joins quiet narrow heavy early distant round bright spare"
)
_CHINESE_WORDS = "河流 石头 花园 窗户 信号 港口 桥梁 冬天 市场 山谷 果园 测量 修理 打开 安静 遥远"
_LOOK_ALIKES = ("logout", "edit distance", "delete", "login", "guide:vote", "guide:error 404")


@dataclass
class Request:
    target: str
    status: int
    user: str


class DokuWiki(Server):
    """Anyone may read and edit, as in a new wiki. Pages are named by their ids."""

    def __init__(self, folder):
        self._php = require_program("php", package="php-cli")
        self._program = require_file("/usr/share/dokuwiki/doku.php", "dokuwiki").parent
        super().__init__(folder)
        self.origin = f"http://{HOST}:{self.port}"
        for name in ("conf", "sessions", *(f"data/{name}" for name in _DATA_FOLDERS.split())):
            (self.folder / name).mkdir(parents=True)
        password = hashlib.md5(_PASSWORD.encode()).hexdigest()
        for name, text in {
            "router.php": _ROUTER,
            "save.php": _SAVER,
            "conf/local.php": _SETTINGS,
            "conf/users.auth.php": f"{USER}:{password}:A Reader:reader@example.org:user\n",
            "requests.jsonl": "",
        }.items():
            (self.folder / name).write_text(text)
        self.restrict()

    def url(self, page="start"):
        return f"{self.origin}/doku.php?id={quote(page, safe=':')}"

    def fill(self):
        """Write 100 linked pages, a fifth of them with an old revision, and return their ids."""
        pages = _handbook()
        yesterday = time.time() - 86400
        for page, text in pages.items():
            path = self._file(page)
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
            os.utime(path, (yesterday, yesterday))
        self.save({page: f"{pages[page]}\nThis was checked again.\n" for page in list(pages)[::5]})
        return list(pages)

    def save(self, texts):
        """Create or edit pages, by id. An empty text deletes its page."""
        command = [self._php, self.folder / "save.php", self._program]
        subprocess.run(command, input=json.dumps(texts).encode(), check=True)

    def source(self, page):
        return self._file(page).read_text(encoding="utf-8")

    def restrict(self, *pages):
        """Let only users who have logged in see these pages, or namespaces such as `team:*`."""
        rules = [f"* @ALL {_EDIT_AND_UPLOAD}"]
        for page in pages:
            rules += [f"{page} @ALL 0", f"{page} @user {_EDIT_AND_UPLOAD}"]
        draft = self.folder / "conf/acl.new"
        draft.write_text("\n".join(rules) + "\n", encoding="utf-8")
        draft.replace(self.folder / "conf/acl.auth.php")

    def log_in(self):
        """The Cookie header of a browser that has just logged in. The log starts afresh."""
        jar = CookieJar()
        form = urlencode({"do": "login", "u": USER, "p": _PASSWORD}).encode()
        with build_opener(ProxyHandler({}), HTTPCookieProcessor(jar)).open(
            self.url(), form
        ) as page:
            assert b"do=logout" in page.read()
        (self.folder / "requests.jsonl").write_text("")
        return "; ".join(f"{cookie.name}={cookie.value}" for cookie in jar)

    def login_table(self):
        """For a crawl file."""
        form = {"u": USER, "p": _PASSWORD}
        return {"url": f"{self.url()}&do=login", "form": form, "success": "a[href*='do=logout']"}

    def end_sessions(self):
        """As when the server is set up anew: its cookies can no longer be read."""
        for path in (self.folder / "data/meta/_htcookiesalt2", *self.folder.glob("sessions/*")):
            path.unlink(missing_ok=True)

    @property
    def requests(self):
        lines = (self.folder / "requests.jsonl").read_text().splitlines(keepends=True)
        return [Request(*json.loads(line)) for line in lines if line.endswith("\n")]

    @property
    def locks(self):
        """One file for each page that someone has opened for editing."""
        return list((self.folder / "data/locks").glob("*.lock"))

    def _file(self, page):
        return self.folder / "data/pages" / f"{quote(page.replace(':', '/'))}.txt"

    def _launch(self):
        options = ["-d", f"session.save_path={self.folder}/sessions", "-d", "allow_url_fopen=0"]
        server = ["-S", f"{HOST}:{self.port}", "-t", self._program, self.folder / "router.php"]
        self._spawn([self._php, *options, *server])

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0


def _handbook():
    """Each page's text by its id: a start page, four lists, and articles that cite each other."""
    chance = random.Random(1)
    sections = {
        "guide": [f"guide:step_{n}" for n in range(1, 31)],
        "parts": [f"parts:{word}" for word in _WORDS.split()[:24]],
        "team": [f"team:meeting_{n}" for n in range(1, 20)],
        "手册": [f"手册:{word}" for word in _CHINESE_WORDS.split()],
    }
    look_alikes = [name.replace(" ", "_") for name in _LOOK_ALIKES]
    articles = [*look_alikes, *(page for pages in sections.values() for page in pages)]
    links = {"start": [*(f"{name}:start" for name in sections), *look_alikes]}
    links |= {f"{name}:start": pages for name, pages in sections.items()}
    links |= {page: chance.sample(articles, 3) for page in articles}

    def text(page):
        words, space = (_CHINESE_WORDS, "") if page.startswith("手册") else (_WORDS, " ")
        title = page.rpartition(":")[2].replace("_", " ").capitalize()
        prose = (space.join(chance.choices(words.split(), k=25)) + "." for _ in range(3))
        listed = "".join(f"  * [[:{link}]]\n" for link in links[page])
        return "\n\n".join([f"====== {title} ======", *prose, listed])

    return {page: text(page) for page in links}
