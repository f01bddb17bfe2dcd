"""A RabbitMQ broker, with a port mapper of its own."""

import json
import os
import shutil
import socket
import subprocess
import warnings
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import pika
import pika.exceptions

from streamspider.servers.programs import find_program
from tests.support.servers.loopback import HOST, free_port, write_certificates
from tests.support.servers.process import Server
from tests.support.system import require_program


def rabbitmq_program():
    require_program("bash")  # conda-forge wraps each command in a script.
    # Debian's command on PATH is a wrapper that switches to the system service's user.
    return (
        os.environ.get("STREAMSPIDER_TEST_RABBITMQ")
        or shutil.which("rabbitmq-server", path="/usr/lib/rabbitmq/bin")
        or find_program(["rabbitmq-server"], "rabbitmq-server")
    )


class RabbitServer(Server):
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
    def channel(self, query=""):
        """A blocking pika channel, on a connection of its own."""
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            connection = pika.BlockingConnection(pika.URLParameters(self.plain_url + query))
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
