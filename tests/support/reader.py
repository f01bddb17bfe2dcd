"""Does what a page of the manual says, from top to bottom, on sites like those that it names."""

import json
import os
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

from tests.support.crawling import ROOT, clean_environment
from tests.support.servers import wait_until
from tests.support.site import html, prose
from tests.support.system import require_program

_BLOCK = re.compile(r"([^\n]*)\n\n```(sh|python|toml|sql)\n(.*?)^```", re.S | re.M)
_HOST = re.compile(r"https://((?:\w+\\?\.)?example\\?\.(?:org|cn))")
_COMMAND_END = re.compile(r"(?<!\\)\n")


def example_site(site):
    """It has a page at each path that the manual uses."""
    shop = {"@type": "Product", "offers": {"price": "120"}}
    site.page("/", "/docs/", "/a/1", "/about", text=f"An example site. {prose('home')}")
    site.page("/docs/", "install", "tea", "missing")
    site.page("/docs/install", text=f"Installing takes a minute. {prose('install')}")
    site.page("/docs/tea", text=f"Green tea. 绿茶的价格是十五元。{prose('tea')}")
    site.page("/list/", "/item/1.html")
    site.serve(
        "/item/1.html",
        f"<script type=application/ld+json>{json.dumps(shop)}</script>{html(prose('teapot'))}",
    )
    for path in ("/a/1", "/about", "/en/stable/"):
        site.page(path)
    return site


class Reader:
    """`printed` has the output of each command, by the command as the page writes it.

    A command that does not end by itself is left running once it is under way.
    """

    def __init__(self, crawl, new_site, python=sys.executable):
        self._crawl, self._new_site, self._python = crawl, new_site, python
        self._running, self.sites, self.printed = [], {}, {}
        path = f"{Path(python).parent}{os.pathsep}{clean_environment()['PATH']}"
        crawl.env["PATH"] = path
        shutil.copy(ROOT / "scrapy.cfg", crawl.folder)

    def output(self, part):
        [printed] = (text for command, text in self.printed.items() if part in command)
        return printed

    def follow(self, page, start="", end=None):
        """`start` and `end` are texts of the page, for doing a part of it."""
        text = (ROOT / page).read_text()
        text = text[text.index(start) : end and text.index(end)]
        for name in re.findall(r"\(\.\./settings/(\w+\.toml)\)", text):
            example = (ROOT / "settings" / name).read_text()
            (self._crawl.folder / name).write_text(self._with_sites(example))
        for lead, language, code in _BLOCK.findall(text):
            if language == "toml":
                tomllib.loads(code)
                for name in re.findall(r"`(\w+\.toml)`:$", lead):
                    (self._crawl.folder / name).write_text(self._with_sites(code))
            elif language == "python":
                self._run(code, [self._python, "-c", self._with_sites(code)])
            elif language == "sql":
                [database] = self._crawl.data.rglob("*.db")
                self._run(code, [require_program("sqlite3"), database, code])
            else:
                for command in filter(None, _COMMAND_END.split(code)):
                    self._shell(command)
        for process in self._running:
            process.stop()
        return self

    def _shell(self, written):
        command = self._with_sites(written).removeprefix("uv run ")
        words = shlex.split(command, comments=True)
        if words[0] == "export":
            # The test names any server that it has started. Those of the page do not exist.
            return
        if words[0] in ("jq", "sqlite3", "curl"):
            require_program(words[0])
        if "dashboard" in words:
            self._leave_running([*words, "--port", "0"], lambda log: "http://" in log)
        elif "crawl" in words and any(map(self._is_continuous, words)):
            before = self._pages()
            self._leave_running(words, lambda log: self._pages() > before)
        else:
            self._run(written, ["sh", "-c", command])

    def _run(self, written, command):
        self.printed[written] = self._crawl.spawn(command, cwd=self._crawl.folder).wait().log

    def _leave_running(self, words, is_under_way):
        program = Path(self._python).with_name(words[0])
        process = self._crawl.spawn([program, *words[1:]], cwd=self._crawl.folder)
        wait_until(lambda: is_under_way(process.log) or not process.is_running, shlex.join(words))
        assert process.is_running, process.log
        self._running.append(process)

    def _is_continuous(self, word):
        return word.endswith(".toml") and "continuous" in (self._crawl.folder / word).read_text()

    def _pages(self):
        return len(self._crawl.pages) + len(list(self._crawl.data.rglob("*.md")))

    def _with_sites(self, text):
        def origin(found):
            host = found[1].replace("\\", "")
            if host not in self.sites:
                self.sites[host] = example_site(self._new_site())
            return (
                re.escape(self.sites[host].origin) if "\\" in found[1] else self.sites[host].origin
            )

        text = _HOST.sub(origin, text)
        return re.sub(
            r"--name (\S*example\.\w+)", lambda m: f"--name {self.sites[m[1]].address}", text
        )
