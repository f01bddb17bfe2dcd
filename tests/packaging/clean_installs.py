"""Installs the project as its users do, dependencies and all. `.ci/install-matrix` runs this.

It needs the package index and takes minutes, so its name keeps it out of the default suite.
"""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from tests.packaging.building import copy_checkout, run
from tests.support.crawling import Crawling
from tests.support.reader import Reader

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    checkout = copy_checkout(tmp_path_factory.mktemp("checkout"))
    run("uv", "build", cwd=checkout)
    [wheel] = checkout.glob("dist/*.whl")
    return {"wheel": wheel, "git": f"git+{checkout.as_uri()}"}


def find_python(version):
    # pyenv's commands on PATH run only the versions that are selected.
    from_pyenv = sorted(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"))
    if from_pyenv:
        return from_pyenv[-1]
    return run("uv", "python", "find", "--system", "--no-project", version).strip()


@pytest.fixture
def environment(tmp_path):
    yield tmp_path / "environment"
    shutil.rmtree(tmp_path / "environment", ignore_errors=True)


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13"])
@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_a_clean_install_crawls(
    installer, source, version, sources, environment, site, crawl, new_site
):
    python, elsewhere = environment / "bin/python", crawl.folder
    if installer == "pip":
        run(find_python(version), "-m", "venv", environment)
        run(python, "-m", "pip", "install", "--no-compile", sources[source], cwd=elsewhere)
    else:
        run("uv", "venv", "--python", find_python(version), environment, cwd=elsewhere)
        run("uv", "pip", "install", "--python", python, sources[source], cwd=elsewhere)

    # scrapy-rotating-proxies brings a backport of typing, which must not hide the real one.
    script = "import platform, typing; print(platform.python_version(), typing.__file__)"
    found = run(python, "-c", script, cwd=elsewhere)
    assert found.startswith(f"{version}.") and "site-packages" not in found

    paths = site.tree(6)
    site.serve("/page/5", "<meta charset=gbk><p>新闻".encode("gbk"))
    command = environment / "bin/streamspider"
    crawl.spawn([command, "crawl", site.url()], cwd=elsewhere).wait()
    assert crawl.paths(site) == sorted(paths)
    assert "新闻" in crawl.page(site.url("/page/5"))["html"]

    (first_screen := crawl.folder / "readme").mkdir()
    with closing(Crawling(first_screen)) as own:
        reader = Reader(own, new_site, python).follow("README.md", end="It is a Scrapy project")
        reader.follow("docs/inspect.md")
    example = reader.sites["example.org"]
    assert "index.md" in reader.output("ls site/")
    assert example.url() in reader.output("streamspider search")
    assert example.url("/docs/tea") in reader.output("import streamspider")

    # Parts that a plain crawl never loads must find their dependencies too.
    script = """
import importlib, pkgutil, streamspider
for module in pkgutil.walk_packages(streamspider.__path__, "streamspider."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
"""
    run(python, "-c", script, cwd=elsewhere)
