import pytest

from tests.addon.running import Project
from tests.support.servers import RedisServer


@pytest.fixture
def project(tmp_path, site):
    project = Project(tmp_path, site)
    yield project
    project.close()
    for process in project.processes:
        print(process.log)


@pytest.fixture
def redis(tmp_path, project):
    """A client of the test's own server, which the project then uses."""
    with RedisServer(tmp_path / "redis") as server, server.client() as client:
        project.env["REDIS_URL"] = server.url
        yield client
