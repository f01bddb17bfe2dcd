"""Real Redis and RabbitMQ servers on free loopback ports, for tests and benchmarks.

Each is a context manager. STREAMSPIDER_TEST_REDIS and STREAMSPIDER_TEST_RABBITMQ may name the
server program to use; otherwise it comes from PATH, or from conda-forge.
"""

import functools
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
import warnings
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, urlencode

import pika
import pika.exceptions
import psutil
import redis
import trustme
from redis.backoff import NoBackoff
from redis.retry import Retry

from streamspider.servers.programs import REDIS_NAMES, fetch_program, find_program

HOST = "127.0.0.1"
_reservations = []

# Kills its process group when its input closes, which happens however the tests end.
_GUARD = "import os, sys; sys.stdin.read(); os.killpg(0, 9)"


def free_port():
    """A port that no other caller, in any process, is given while this process lives.

    It lies below the range that the kernel picks from. Holding the UDP port of the same number
    is the reservation, so use it for TCP only.
    """
    while True:
        port = random.SystemRandom().randrange(20000, 32000)
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        try:
            reservation.bind((HOST, port))
            with socket.socket() as probe:
                probe.bind((HOST, port))
        except OSError:
            reservation.close()
        else:
            _reservations.append(reservation.detach())
            return port


def wait_until(condition, what, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what}")
        time.sleep(0.02)
    return result


def valkey_program():
    return fetch_program(["valkey-server"], "valkey-server")


@functools.cache
def redis_program():
    return os.environ.get("STREAMSPIDER_TEST_REDIS") or find_program(REDIS_NAMES, "valkey-server")


def rabbitmq_program():
    # Debian's command on PATH is a wrapper that switches to the system service's user.
    return (
        os.environ.get("STREAMSPIDER_TEST_RABBITMQ")
        or shutil.which("rabbitmq-server", path="/usr/lib/rabbitmq/bin")
        or find_program(["rabbitmq-server"], "rabbitmq-server")
    )


def write_certificates(folder):
    """Write ca.pem and server.pem (key and certificate, for loopback) and return their paths."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate = authority.issue_cert(HOST, "localhost")
    certificate.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    return folder / "ca.pem", folder / "server.pem"


class _Server:
    """Processes in a group of their own, which cannot outlive this one."""

    def __init__(self, folder):
        self.folder = Path(folder).absolute()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self._guard = None
        self._processes = []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()

    @property
    def pid(self):
        return self._processes[-1].pid

    def start(self):
        """Start, on the same port and data as before, and wait until it serves."""
        if self._guard is None:
            command = [sys.executable, "-I", "-S", "-c", _GUARD]
            self._guard = subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0)
            try:
                self._launch()
                wait_until(self._is_up, f"the server in {self.folder}", timeout=150)
            except BaseException:
                self.kill()
                raise
        return self

    def stop(self):
        if self._guard is not None:
            self._processes[-1].terminate()
            with suppress(subprocess.TimeoutExpired):
                self._processes[-1].wait(60)
            self.kill()

    def kill(self):
        if self._guard is None:
            return
        descendants = []
        for process in self._processes:
            if process.poll() is None:
                descendants += psutil.Process(process.pid).children(recursive=True)
        os.killpg(self._guard.pid, signal.SIGKILL)
        for descendant in descendants:
            with suppress(psutil.NoSuchProcess):
                descendant.kill()
        for process in self._processes:
            process.wait()
        self._guard.communicate()
        self._guard, self._processes = None, []
        wait_until(lambda: not any(map(is_running, descendants)), "the server to die")

    def _spawn(self, command, env=None):
        with (self.folder / "output.log").open("ab") as log:
            process = subprocess.Popen(
                [str(word) for word in command],
                cwd=self.folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=self._guard.pid,
            )
        self._processes.append(process)

    def _is_up(self):
        if self._processes[-1].poll() is not None:
            output = (self.folder / "output.log").read_text(errors="replace")
            raise RuntimeError(f"The server ended:\n{output[-3000:]}")
        return self._answers()


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class RedisServer(_Server):
    """`options` are further command-line words, such as ("--maxmemory", "10mb")."""

    def __init__(self, folder, *, password=None, tls=False, options=(), program=None):
        super().__init__(folder)
        self._command = [program or redis_program(), "--bind", HOST, "--save", ""]
        self._command += ["--appendonly", "yes"]
        login = f":{quote(password, safe='')}@" if password else ""
        if password:
            self._command += ["--requirepass", password, "--masterauth", password]
        if tls:
            self.ca_file, certificate = write_certificates(self.folder)
            self._command += ["--port", 0, "--tls-port", self.port, "--tls-auth-clients", "no"]
            self._command += ["--tls-cert-file", certificate, "--tls-key-file", certificate]
            query = urlencode({"ssl_ca_certs": self.ca_file})
            self.url = f"rediss://{login}{HOST}:{self.port}/0?{query}"
        else:
            self._command += ["--port", self.port]
            self.url = f"redis://{login}{HOST}:{self.port}/0"
        self._command += options

    def client(self, **options):
        return redis.Redis.from_url(self.url, **{"retry": Retry(NoBackoff(), 0), **options})

    def _launch(self):
        self._spawn(self._command)

    def _answers(self):
        with suppress(redis.ConnectionError, redis.TimeoutError), self.client() as client:
            return client.ping()
        return False


class RedisCluster:
    """`replicas` is the number for each master. `nodes` are RedisServers, masters first."""

    def __init__(self, folder, *, masters=3, replicas=0, password=None):
        self._master_count = masters
        self._bus_ports = [free_port() for _ in range(masters * (1 + replicas))]
        options = ["--cluster-enabled", "yes", "--cluster-node-timeout", 1500]
        options += ["--repl-diskless-sync-delay", 0, "--cluster-replica-validity-factor", 0]
        # A replica is listed by CLUSTER SLOTS only after its master has sent it something.
        options += ["--repl-ping-replica-period", 1]
        self.nodes = [
            RedisServer(
                Path(folder) / f"node{number}",
                password=password,
                options=[*options, "--cluster-port", bus_port],
            )
            for number, bus_port in enumerate(self._bus_ports)
        ]
        self.url = self.nodes[0].url
        self._formed = False

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.kill()

    def start(self):
        try:
            for node in self.nodes:
                node.start()
            if not self._formed:
                self._form()
                self._formed = True
            wait_until(lambda: all(map(self._is_settled, self.nodes)), "the cluster to settle")
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self):
        for node in self.nodes:
            node.stop()

    def kill(self):
        for node in self.nodes:
            node.kill()

    def masters(self):
        """The running nodes that are masters now."""
        return [node for node in self.nodes if self._replication(node).get("role") == "master"]

    def _form(self):
        count = self._master_count
        for number, node in enumerate(self.nodes[:count]):
            first, end = 16384 * number // count, 16384 * (number + 1) // count
            self._ask(node, "ADDSLOTSRANGE", first, end - 1)
            self._ask(node, "SET-CONFIG-EPOCH", number + 1)
        for number, node in enumerate(self.nodes):
            for other, bus_port in zip(self.nodes[:number], self._bus_ports, strict=False):
                self._ask(node, "MEET", HOST, other.port, bus_port)
        for number, node in enumerate(self.nodes[count:]):
            master = self._ask(self.nodes[number % count], "MYID")
            wait_until(functools.partial(self._knows, node, master), "the nodes to meet")
            self._ask(node, "REPLICATE", master)

    def _knows(self, node, identity):
        return identity in self._ask(node, "NODES")

    def _is_settled(self, node):
        listed = {server[1] for slots in self._ask(node, "SLOTS") for server in slots[2:]}
        return (
            "cluster_state:ok" in self._ask(node, "INFO")
            and len(listed) == len(self.nodes)
            and self._replication(node).get("master_link_status", "up") == "up"
        )

    @staticmethod
    def _ask(node, *words):
        with node.client(decode_responses=True, protocol=2) as client:
            return client.execute_command("CLUSTER", *words)

    @staticmethod
    def _replication(node):
        with suppress(redis.RedisError), node.client(socket_timeout=5) as client:
            return client.info("replication")
        return {}


class RabbitServer(_Server):
    """`config` is further lines of rabbitmq.conf. The login is guest/guest."""

    def __init__(self, folder, *, tls=False, config="", program=None):
        super().__init__(folder)
        self._program = Path(program or rabbitmq_program())
        self.url = self.plain_url = f"amqp://guest:guest@{HOST}:{self.port}/%2F"
        lines = [f"listeners.tcp.1 = {HOST}:{self.port}"]
        if tls:
            self.ca_file, certificate = write_certificates(self.folder)
            self.port = free_port()
            lines += [
                f"listeners.ssl.1 = {HOST}:{self.port}",
                f"ssl_options.certfile = {certificate}",
                f"ssl_options.keyfile = {certificate}",
                "ssl_options.verify = verify_none",
            ]
            query = urlencode({"cacertfile": self.ca_file})
            self.url = f"amqps://guest:guest@{HOST}:{self.port}/%2F?{query}"
        (self.folder / "rabbitmq.conf").write_text("\n".join([*lines, config, ""]))
        (self.folder / "enabled_plugins").write_text("[].\n")
        (self.folder / "env.conf").touch()
        flags = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} "
        flags += "+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none"
        self._environment = os.environ | {
            "PATH": f"{self._program.parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.folder),
            "RABBITMQ_NODENAME": f"node{self.port}@localhost",
            "RABBITMQ_CONFIG_FILE": str(self.folder / "rabbitmq.conf"),
            "RABBITMQ_CONF_ENV_FILE": str(self.folder / "env.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.folder / "enabled_plugins"),
            "RABBITMQ_MNESIA_BASE": str(self.folder / "mnesia"),
            "RABBITMQ_LOG_BASE": str(self.folder / "log"),
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": flags,
            "RABBITMQ_CTL_ERL_ARGS": flags,
            "ERL_EPMD_PORT": str(free_port()),
            "ERL_EPMD_ADDRESS": HOST,
        }

    @contextmanager
    def channel(self):
        """A blocking pika channel, on a connection of its own."""
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            connection = pika.BlockingConnection(pika.URLParameters(self.plain_url))
        with connection:
            yield connection.channel()

    def drain(self, queue):
        """Take every message from the queue, as parsed JSON. A missing queue has none."""
        messages = []
        with self.channel() as channel:
            try:
                while (body := channel.basic_get(queue, auto_ack=True)[2]) is not None:
                    messages.append(json.loads(body))
            except pika.exceptions.ChannelClosedByBroker as error:
                if error.reply_code != 404:
                    raise
        return messages

    def block(self):
        """Raise the low-disk alarm, so that the broker blocks publishers."""
        self.control("set_disk_free_limit", str(10**18))

    def unblock(self):
        self.control("set_disk_free_limit", "50000000")

    def control(self, *words):
        """Run rabbitmqctl against this broker, and return what it prints."""
        result = subprocess.run(
            [self._program.with_name("rabbitmqctl"), *words],
            env=self._environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        if result.returncode:
            raise RuntimeError(f"rabbitmqctl failed:\n{result.stdout}{result.stderr}")
        return result.stdout

    def _launch(self):
        self._spawn(["epmd", "-port", self._environment["ERL_EPMD_PORT"]], self._environment)
        self._spawn([self._program], self._environment)

    def _answers(self):
        with suppress(OSError, pika.exceptions.AMQPError):
            socket.create_connection((HOST, self.port)).close()
            with self.channel():
                return True
        return False
