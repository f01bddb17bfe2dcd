"""Real sites to crawl: documentation from Debian's packages, which .ci/run installs."""

from tests.support.system import require_file


def python_docs():
    return require_file("/usr/share/doc/python3.11/html/index.html", "python3.11-doc").parent


def debian_reference():
    index = "/usr/share/debian-reference/index.zh-cn.html"
    return require_file(index, "debian-reference-zh-cn").parent
