"""Runs the example project as its owner would."""

import json
import shutil
import sys
from pathlib import Path

from tests.support.crawling import ROOT, Crawling

PLAIN = {"ADDONS": None, "ROBOTSTXT_OBEY": True}
REACTORLESS = {"TWISTED_REACTOR_ENABLED": False}


class Project(Crawling):
    def __init__(self, folder, site):
        super().__init__(folder)
        shutil.copytree(Path(__file__).parent / "project", folder / "project")
        (folder / "scrapy.cfg").write_text("[settings]\ndefault = project.settings\n")
        self.env |= {"SITE": site.origin, "PYTHONPATH": str(ROOT)}

    def scrapy(self, *words, **settings):
        command = [sys.executable, "-m", "scrapy", *words]
        for name, value in settings.items():
            if name == "ADDONS":
                value = {"streamspider.Addon": None}
            command += ["-s", f"{name}={json.dumps(value) if isinstance(value, dict) else value}"]
        return self.spawn(command, cwd=self.folder)

    def worker(self, spider, **settings):
        return self.scrapy("crawl", spider, **settings)

    def worker_from(self, source, spider, **settings):
        """For a spider that is not the project's. Its module gets the spider's name."""
        (self.folder / "project" / f"{spider}.py").write_text(source)
        return self.worker(spider, SPIDER_MODULES=f"project.{spider}", **settings)

    def items_of(self, *processes):
        files = (self.folder / f"items-{process.pid}.jsonl" for process in processes)
        lines = (line for f in files if f.exists() for line in f.read_text().splitlines(True))
        return [json.loads(line) for line in sorted(lines) if line.endswith("\n")]


def paths_of(items):
    return sorted(item["path"] for item in items)
