"""Builds packages in a copy of the checkout, and makes environments to run them in."""

import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.support.crawling import ROOT, clean_environment
from tests.support.system import require_program

SCRIPTS = Path(sys.executable).parent
_SOURCES = ("streamspider", "settings", "deploy")
_FILES = (
    ".gitignore",
    "LICENSE",
    "README.md",
    "pyproject.toml",
    "scrapy.cfg",
    "setup.py",
    "uv.lock",
)


def run(*command, cwd=None, env=None, status=0):
    """Return what the command prints, on both streams."""
    result = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=clean_environment() | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == status, result.stdout
    return result.stdout


def copy_checkout(folder):
    """A git repository with all that a build reads, and a folder of tests that it must not."""
    require_program("git")
    for name in _SOURCES:
        ignored = shutil.ignore_patterns("__pycache__", ".env")
        shutil.copytree(ROOT / name, folder / name, ignore=ignored)
    for name in _FILES:
        shutil.copy(ROOT / name, folder)
    (folder / "tests").mkdir()
    shutil.copy(ROOT / "tests/__init__.py", folder / "tests")
    run("git", "init", cwd=folder)
    commit(folder)
    return folder


def commit(checkout):
    identity = ("-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false")
    run("git", "add", ".", cwd=checkout)
    run("git", *identity, "commit", "--no-verify", "-m", "Test", cwd=checkout)


def build(checkout, kind, into):
    """`kind` is "wheel", "sdist" or "editable". The build uses this environment's setuptools."""
    into.mkdir(exist_ok=True)
    script = f"import sys, setuptools.build_meta as backend; backend.build_{kind}(sys.argv[1])"
    run(sys.executable, "-c", script, into, cwd=checkout)
    [package] = into.iterdir()
    return package


def dependencies_only(folder):
    """The Python of a new environment that sees this one's packages, but not the project.

    The project is installed through a .pth file, and those are not read in a borrowed folder.
    """
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    python = folder / "bin/python"
    refusal = run(python, "-c", "import streamspider", cwd=folder, status=1)
    assert "No module named 'streamspider'" in refusal
    return python


def install(wheel, python):
    """Install the wheel alone, and return the command that it brings."""
    # The borrowed folder has the project's metadata, so pip would take it for installed.
    options = ("--no-deps", "--no-index", "--no-compile", "--ignore-installed")
    run(python, "-m", "pip", "install", *options, wheel, cwd=python.parent)
    return python.with_name("streamspider")


def project_files(checkout):
    """The names that a wheel or an egg must hold: every file of the source and of settings/."""
    names = run("git", "ls-files", "-z", "streamspider", "settings", cwd=checkout).split("\0")
    return {
        name.replace("settings/", "streamspider/whitelists/", name.startswith("settings/"))
        for name in names
        if name
    }
