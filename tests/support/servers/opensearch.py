"""An OpenSearch node from conda-forge, cut down so that it starts quickly."""

import json
import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from streamspider.servers.programs import fetch_program
from tests.support.servers.loopback import HOST, free_port
from tests.support.servers.process import Server
from tests.support.system import require_program

PACKAGE = "opensearch=3.5.0"
_MODULES = ("analysis-common", "lang-painless", "transport-netty4")  # the first needs the second
_JVM = (
    *("-Xms256m", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"),
    *("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"),
    "--enable-native-access=ALL-UNNAMED",
    *("-Djava.awt.headless=true", "-Dlog4j2.disable.jmx=true", "-Djava.net.preferIPv4Stack=true"),
)
_LOGGING = """
appender.console.type = Console
appender.console.name = console
rootLogger.level = warn
rootLogger.appenderRef.console.ref = console
"""


class OpenSearchServer(Server):
    """It has no login and no TLS, which are a plugin's. `settings` go into opensearch.yml.

    OpenSearch does not run as root, and no other user may enter root's cache or pytest's folders.
    So it has a temporary folder of its own, with links to the files that it needs.
    """

    def __init__(self, **settings):
        prefix = fetch_program(["opensearch"], PACKAGE).parents[1]
        self._as_user = []
        if os.geteuid() == 0:
            setpriv = require_program("setpriv", package="util-linux")
            self._as_user = [setpriv, "--reuid=65534", "--regid=65534", "--clear-groups"]
        super().__init__(tempfile.mkdtemp(prefix="opensearch-"))
        self._remove = weakref.finalize(self, shutil.rmtree, self.folder)
        self.url = f"http://{HOST}:{self.port}"
        self._install(prefix)
        settings = {
            "discovery.type": "single-node",
            "network.host": HOST,
            "http.port": self.port,
            "transport.port": free_port(),
            "cluster.routing.allocation.disk.threshold_enabled": False,
            "bootstrap.system_call_filter": False,
        } | settings
        (self.folder / "config/opensearch.yml").write_text(json.dumps(settings))
        (self.folder / "config/log4j2.properties").write_text(_LOGGING)

    def __exit__(self, *exception):
        super().__exit__(*exception)
        self._remove()

    def call(self, method, path, body=None, statuses=(200, 201)):
        connection = HTTPConnection(HOST, self.port, timeout=120)
        try:
            data = None if body is None else json.dumps(body)
            connection.request(method, path, data, {"Content-Type": "application/json"})
            response = connection.getresponse()
            answer = json.load(response)
        finally:
            connection.close()
        if response.status not in statuses:
            raise HTTPException(f"{method} {path}: {response.status} {answer}")
        return answer

    def documents(self, index, query=None):
        """Those that match, the best first."""
        self.call("POST", f"/{index}/_refresh")
        search = {"size": 10_000, "query": query or {"match_all": {}}}
        hits = self.call("POST", f"/{index}/_search", search)["hits"]["hits"]
        return [hit["_source"] for hit in hits]

    def _install(self, prefix):
        home = prefix / "libexec/opensearch"
        for name in ("lib", "agent", *(f"modules/{module}" for module in _MODULES)):
            shutil.copytree(home / name, self.folder / name, copy_function=_link)
        for name in ("bin", "conf", "lib"):
            java = Path("lib/jvm", name)
            shutil.copytree(prefix / java, self.folder / "java" / java, copy_function=_link)
        for name in ("libz.so.1", "libstdc++.so.6", "libgcc_s.so.1"):
            _link(prefix / "lib" / name, self.folder / "java/lib" / name)
        self.folder.chmod(0o755)
        for name in ("bin", "plugins", "config", "data", "logs", "tmp"):
            (self.folder / name).mkdir()
            if self._as_user:
                os.chown(self.folder / name, 65534, 65534)

    def _launch(self):
        folder = self.folder
        self._spawn(
            [
                *(*self._as_user, folder / "java/lib/jvm/bin/java", *_JVM),
                f"-javaagent:{folder}/agent/opensearch-agent.jar",
                f"-Djava.io.tmpdir={folder}/tmp",
                f"-Dopensearch.path.home={folder}",
                f"-Dopensearch.path.conf={folder}/config",
                "-Dopensearch.distribution.type=tar",
                *("-cp", f"{folder}/lib/*", "org.opensearch.bootstrap.OpenSearch"),
            ],
            {"PATH": os.defpath, "LANG": "C.UTF-8"},
        )

    def _answers(self):
        with suppress(OSError, HTTPException):
            return self.call("GET", "/_cluster/health?wait_for_status=yellow")
        return False


def _link(source, target):
    try:
        os.link(os.path.realpath(source), target)
    except OSError:  # on another file system
        shutil.copy(source, target)
