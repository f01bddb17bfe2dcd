"""Packages from npm, which tests use as independent judges."""

import subprocess

from tests.support.system import require_program


def install(folder, *packages):
    """Returns the folder that has them."""
    options = ("--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund")
    command = [require_program("npm"), "install", "--prefix", folder, *options, *packages]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return folder / "node_modules"
