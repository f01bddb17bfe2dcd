"""Real sites to crawl: documentation from Debian's packages, which .ci/run installs."""

from pathlib import Path

import pytest


def _installed(index, package):
    if not Path(index).exists():
        pytest.skip(f"needs Debian's package {package}")
    return Path(index).parent


def python_docs():
    return _installed("/usr/share/doc/python3.11/html/index.html", "python3.11-doc")


def debian_reference():
    return _installed("/usr/share/debian-reference/index.zh-cn.html", "debian-reference-zh-cn")
