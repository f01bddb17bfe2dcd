"""Measures `streamspider search` on a large database, from the command's start to its end.

    python -m benchmarks.search /tmp/search --pages 100000 --language zh

Each page is a run of paragraphs drawn from Debian's python3.11-doc (en) or debian-reference-zh-cn
(zh), of 4,000 or 1,500 characters on average. So words are as common as in real text, and the
commonest are on every page. The pages go through the real output, into a database that is kept for
the next run. Nothing is requested.
"""

import argparse
import asyncio
import json
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from streamspider.outputs import Outputs
from streamspider.servers.deployment import Deployment
from tests.support.crawling import clean_environment

SOURCES = {
    "en": (Path("/usr/share/doc/python3.11/html"), "**/*.html", 4000),
    "zh": (Path("/usr/share/debian-reference"), "*.zh-cn.html", 1500),
}
SEARCHES = {
    "en": (
        *("walrus", "socket timeout", "function", "the", '"of the"', "the of and to in is a"),
        "how to read a file line by line",
    ),
    "zh": (
        *("防火墙", "内核 模块", "文件", "的", "软件包", "的 是 在 一 用", "Debian系统"),
        "使用软件包系统文件命令",
    ),
}


def texts(language):
    """The corpus's headings, and its paragraphs."""
    folder, pattern, _ = SOURCES[language]
    headings, paragraphs = [], []
    for file in sorted(folder.glob(pattern)):
        tree = LexborHTMLParser(file.read_text())
        for found, selector in ((headings, "h1, h2, h3"), (paragraphs, "p")):
            found += (" ".join(node.text().split()) for node in tree.css(selector))
    return headings, [text for text in paragraphs if len(text) > 20]


def messages(language, count):
    (headings, paragraphs), chance = texts(language), random.Random(1)
    usual = SOURCES[language][2] / statistics.mean(map(len, paragraphs))
    for number in range(count):
        length = max(1, round(usual * chance.lognormvariate(-0.32, 0.8)))
        yield {
            "url": f"https://site.test/{number}",
            "html": "",
            "time": 1798171200000 + number,
            "id": f"{chance.getrandbits(128):032x}",
            "event": "new",
            "title": chance.choice(headings),
            "language": language,
            "text": "\n".join(chance.choices(paragraphs, k=length)),
        }


async def fill(path, pages):
    outputs = Outputs(Deployment(data_dir=path.parent / "data").destination(path.stem, "benchmark"))
    (path.parent / "data").mkdir(parents=True)
    await outputs.open([str(path)])
    for message in pages:
        outputs.write(message, None, lambda failure: None)
        while outputs.buffered > 8 * 2**20:
            await asyncio.sleep(0.01)
    await outputs.close(600)


def run(folder, *words):
    """The seconds that the command takes, and what it prints."""
    command, start = [sys.executable, "-m", "streamspider", *words], time.monotonic()
    result = subprocess.run(
        command, cwd=folder, env=clean_environment(), capture_output=True, check=True
    )
    return time.monotonic() - start, result.stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--language", choices=SOURCES, default="zh")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    name = f"{options.language}-{options.pages}"
    folder = options.folder.absolute() / name
    if not (path := folder / f"{name}.db").exists():
        start = time.process_time()
        asyncio.run(fill(path, messages(options.language, options.pages)))
        print(f"Written at {(time.process_time() - start) / options.pages * 1000:.2f} ms a page.")
    print(f"{options.pages:,} pages in {path.stat().st_size / 1e6:,.0f} MB.")
    file = folder / f"{name}.toml"
    if not file.exists():
        # The private Redis holds a crawl of that size, as it would after a real one.
        urls = (f"https://site.test/{number}\n" for number in range(options.pages))
        (folder / f"{name}.txt").write_text("".join(urls))
        file.write_text(f'seeds_file = "{name}.txt"\noutputs = ["{path.name}"]\n')
        run(folder, "apply", file)
    print("Median seconds with --db, and with --name; results; words")
    for words in SEARCHES[options.language]:
        for where in (("--db", path), ("--name", name)):
            runs = [run(folder, "search", words, "--json", *where) for _ in range(options.runs)]
            print(f"{statistics.median(seconds for seconds, _ in runs):6.2f}", end="")
        print(f"{len(json.loads(runs[0][1])):4}  {words}", flush=True)


if __name__ == "__main__":
    main()
