"""deploy/, without an engine or a service manager: its commands are run as plain processes."""

import json
import shlex
import shutil
import signal
import zipfile

import pytest
import redis
import requests

from streamspider.servers.programs import find_program
from tests.packaging.building import SCRIPTS, build, copy_checkout, project_files, run
from tests.support.crawling import ROOT, toml
from tests.support.servers import (
    HOST,
    RabbitServer,
    RedisServer,
    free_port,
    valkey_program,
    wait_until,
)

pytestmark = pytest.mark.xdist_group("deploy")

SECRETS = ("VALKEY_PASSWORD", "RABBITMQ_PASSWORD", "STREAMSPIDER_DASHBOARD_TOKEN")


@pytest.fixture
def deploy(tmp_path):
    """A copy of deploy/, after `./new-env news`."""
    ignored = shutil.ignore_patterns(".env")
    for name in ("deploy", "settings"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=ignored)
    run(tmp_path / "deploy/new-env", "news")
    return tmp_path / "deploy"


def compose_config(folder, **options):
    program = find_program(["docker-compose"], "docker-compose")
    return run(program, "config", "--format", "json", cwd=folder, **options)


def variables(folder):
    return dict(line.split("=") for line in (folder / ".env").read_text().splitlines())


def image_instructions(target=None):
    """Each (instruction, arguments) that makes the target, with those of the stages under it."""
    stages, steps = {}, []
    for line in (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", "").splitlines():
        instruction, _, arguments = line.partition(" ")
        if instruction == "FROM":
            parent, _, name = arguments.partition(" AS ")
            steps = stages[name] = list(stages.get(parent, ()))
        elif instruction.isupper():
            steps.append((instruction, arguments))
    return stages[target] if target else steps


def test_new_env_makes_private_random_passwords_and_never_replaces_them(deploy):
    first = variables(deploy)
    assert (deploy / ".env").stat().st_mode & 0o077 == 0
    assert "exists" in run(deploy / "new-env", "docs", status=1)
    assert variables(deploy) == first
    (deploy / ".env").unlink()
    assert "Usage" in run(deploy / "new-env", "no-such-crawl", status=2)
    run(deploy / "new-env", "news.toml")
    second = variables(deploy)
    assert second["CRAWL"] == first["CRAWL"]
    assert len({each[name] for each in (first, second) for name in SECRETS}) == 6
    assert all(len(first[name]) == 48 for name in SECRETS)


@pytest.mark.parametrize("name", SECRETS)
def test_compose_has_no_default_password(deploy, name):
    assert f"{name} is missing" in compose_config(deploy, env={name: ""}, status=1)


def test_compose_opens_ports_on_loopback_only_and_none_for_a_worker(deploy):
    services = json.loads(compose_config(deploy))["services"]
    addresses = {
        name: [port["host_ip"] for port in service.get("ports", ())]
        for name, service in services.items()
    }
    assert addresses == {"valkey": [HOST], "rabbitmq": [HOST], "dashboard": [HOST], "worker": []}


def test_the_compose_services_crawl_together(deploy, site, crawl, tmp_path):
    paths = site.tree(30)
    rules = {"seeds": [site.url()], "defaults": {"limitation": -1}}
    (tmp_path / "settings/news.toml").write_text(toml(rules))
    services, secrets = json.loads(compose_config(deploy))["services"], variables(deploy)

    _, *options = services["valkey"]["command"]
    password = secrets["VALKEY_PASSWORD"]
    valkey = RedisServer(tmp_path / "valkey", options=options, program=valkey_program())
    valkey.url = valkey.url.replace("://", f"://:{password}@")
    rabbit = RabbitServer(tmp_path / "rabbitmq")
    rabbit._environment |= services["rabbitmq"]["environment"]
    login = f"streamspider:{secrets['RABBITMQ_PASSWORD']}"
    rabbit.plain_url = rabbit.plain_url.replace("guest:guest", login)
    dashboard_port = free_port()
    outside = {
        "valkey:6379": f"{HOST}:{valkey.port}",
        "rabbitmq:5672": f"{HOST}:{rabbit.port}",
        "valkey-cli": f"{shlex.quote(str(valkey_program().with_name('valkey-cli')))} "
        f"-p {valkey.port}",
        "/5672": f"/{rabbit.port}",
        "/crawls": services["worker"]["volumes"][0]["source"],
    }

    def here(text):
        for inner, outer in outside.items():
            text = text.replace(inner, outer)
        return {"0.0.0.0": HOST, "8780": str(dashboard_port)}.get(text, text)

    def check_health(name, status):
        kind, *words = map(here, services[name]["healthcheck"]["test"])
        shell = ["sh", "-c"] if kind == "CMD-SHELL" else []
        run(*shell, *words, env=services[name]["environment"], status=status)

    def start(name):
        crawl.env |= {key: here(value) for key, value in services[name]["environment"].items()}
        command = [SCRIPTS / "streamspider", *map(here, services[name]["command"])]
        return crawl.spawn(command, cwd=tmp_path)

    def metrics(**headers):
        try:
            return requests.get(f"http://{HOST}:{dashboard_port}/metrics", headers=headers)
        except requests.ConnectionError:
            return None

    check_health("valkey", 1)
    check_health("rabbitmq", 1)
    with valkey, rabbit:
        check_health("valkey", 0)
        check_health("rabbitmq", 0)
        with pytest.raises(redis.AuthenticationError):
            redis.Redis(HOST, valkey.port).ping()
        workers = [start("worker") for _ in range(services["worker"]["deploy"]["replicas"])]
        dashboard = start("dashboard")
        for worker in workers:
            assert "WARNING" not in worker.wait().log
        messages = rabbit.drain("streamspider.pages")
        assert sorted(message["url"] for message in messages) == sorted(map(site.url, paths))

        wait_until(lambda: metrics() is not None or not dashboard.is_running, "the dashboard")
        assert dashboard.is_running, dashboard.log
        assert metrics().status_code == 401
        bearer = f"Bearer {secrets['STREAMSPIDER_DASHBOARD_TOKEN']}"
        wait_until(lambda: 'crawl="news"' in metrics(Authorization=bearer).text, "its next look")
        dashboard.stop()


def test_the_dockerfile_copies_all_that_a_build_needs(tmp_path):
    checkout, image = copy_checkout(tmp_path / "checkout"), tmp_path / "image"
    allowed = (checkout / "deploy/Dockerfile.dockerignore").read_text().split()
    image.mkdir()
    for line in (checkout / "deploy/Dockerfile").read_text().splitlines():
        if line.startswith("COPY ") and "--from" not in line:
            _, *sources, target = line.split()
            assert {f"!{source}" for source in sources} <= set(allowed)
            run("cp", "-R", *sources, image / target, cwd=checkout)
    with zipfile.ZipFile(build(image, "wheel", tmp_path / "dist")) as wheel:
        assert project_files(checkout) <= set(wheel.namelist())


def test_only_the_browser_image_has_chromium():
    default, browser = image_instructions(), image_instructions("browser")
    assert "chromium" not in str(default)
    assert browser[: len(default)] == default
    assert {"chromium-headless-shell", "chromium-sandbox", "tini"} <= set(
        dict(browser)["RUN"].split()
    )


@pytest.mark.parametrize("target", [None, "browser"])
def test_no_image_runs_as_root(target):
    assert dict(image_instructions(target))["USER"] == "10001:10001"


@pytest.mark.parametrize("target", [None, "browser"])
def test_an_image_without_arguments_prints_the_help(target):
    steps = dict(image_instructions(target))
    *init, program = json.loads(steps["ENTRYPOINT"])
    assert init == (["tini", "-s", "--"] if target else [])
    assert "Usage: streamspider" in run(SCRIPTS / program, *json.loads(steps["CMD"]))


def test_the_command_of_the_unit_stops_cleanly_and_resumes(site, crawl):
    paths = site.tree(8)
    crawl.file("news", seeds=[site.url()], defaults={"limitation": -1})
    unit = (ROOT / "deploy/streamspider@.service").read_text()
    [line] = (line for line in unit.splitlines() if line.startswith("ExecStart="))
    outside = {
        "/opt/streamspider/bin": str(SCRIPTS),
        "/etc/streamspider/%i": str(crawl.folder / "news"),
        "${WORKERS}": "1",
    }
    command = line.removeprefix("ExecStart=").split()
    for inner, outer in outside.items():
        command = [word.replace(inner, outer) for word in command]

    def never_answer(hit):
        hit.wire.recv(1)

    site.in_turn("/page/1", never_answer, site.routes["/page/1"])
    service = crawl.spawn(command, cwd=crawl.folder)
    site.await_request("/page/1")
    service.stop(signal.SIGTERM)
    crawl.spawn(command, cwd=crawl.folder).wait()
    assert crawl.paths(site) == sorted(paths)
