"""Runs the `streamspider` command on the data of a `Crawling`."""

import json
import os
import sys

from click.testing import CliRunner

from streamspider.cli import main
from tests.support.crawling import clean_environment


class Operator:
    """Commands that return run in this process, which saves starting Python for each."""

    def __init__(self, crawling):
        self._crawling = crawling

    def __call__(self, *words, status=0, typed=None):
        env = dict.fromkeys(os.environ.keys() - clean_environment().keys()) | self._crawling.env
        result = CliRunner().invoke(
            main, list(map(str, words)), input=typed, env=env, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result

    def json(self, *words, status=0):
        return json.loads(self(*words, "--json", status=status).stdout)

    def verdict(self, url):
        why = self.json("why", url)
        return why["state"], why["reason"]

    def site(self, site):
        [row] = (row for row in self.json("sites") if row["domain"] == site.address)
        return row

    def start(self, *words, cwd=None):
        command = [sys.executable, "-m", "streamspider", *map(str, words)]
        return self._crawling.spawn(command, cwd=cwd or self._crawling.folder)
