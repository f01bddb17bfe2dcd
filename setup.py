"""What pyproject.toml cannot say. `scrapyd-deploy` runs this file, and would else write its own."""

from tempfile import TemporaryDirectory

from setuptools import find_namespace_packages, setup

# setuptools never prunes its build folder: a lasting one would put deleted files in later builds.
with TemporaryDirectory(prefix="streamspider-build-") as build_folder:
    setup(
        packages=[
            *find_namespace_packages(
                include=["streamspider", "streamspider.*"], exclude=["*.__pycache__"]
            ),
            "streamspider.whitelists",
        ],
        package_dir={"streamspider": "streamspider", "streamspider.whitelists": "settings"},
        options={"build": {"build_base": build_folder}},
        zip_safe=True,
    )
