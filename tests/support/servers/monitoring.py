"""What stands around a deployed dashboard: a reverse proxy that ends TLS, and Prometheus."""

import json
import os
import socket
from contextlib import suppress
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from streamspider.servers.programs import find_program
from tests.support.servers.loopback import HOST, write_certificates
from tests.support.servers.process import Server

_NGINX = """
{user} daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .;
  fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen {host}:{port} ssl; ssl_certificate server.pem; ssl_certificate_key server.pem;
    {location}
  }}
}}
"""


class _Listening(Server):
    def _answers(self):
        with suppress(OSError), socket.create_connection((HOST, self.port)):
            return True
        return False


class Nginx(_Listening):
    """`location` is a block of its configuration. It has a certificate for `name`."""

    def __init__(self, folder, name, location):
        super().__init__(folder)
        self.ca_file, _ = write_certificates(self.folder, (name, HOST))
        user = "user root;" * (os.geteuid() == 0)  # or it looks for a group named nobody
        config = _NGINX.format(user=user, host=HOST, port=self.port, location=location)
        (self.folder / "nginx.conf").write_text(config)

    def _launch(self):
        program = find_program(["nginx"], "nginx")
        self._spawn([program, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"])


class Prometheus(_Listening):
    """`config` is its whole configuration."""

    def __init__(self, folder, config):
        super().__init__(folder)
        (self.folder / "prometheus.yml").write_text(json.dumps(config))

    def query(self, expression):
        """Each series' labels and value. None while it is starting, or if that is no query."""
        url = f"http://{HOST}:{self.port}/api/v1/query?{urlencode({'query': expression})}"
        with suppress(OSError), build_opener(ProxyHandler({})).open(url) as response:
            found = json.load(response)["data"]["result"]
            return [(each["metric"], float(each["value"][1])) for each in found]
        return None

    def _launch(self):
        program = find_program(["prometheus"], "prometheus")
        files = ("--config.file=prometheus.yml", "--storage.tsdb.path=data")
        self._spawn([program, *files, f"--web.listen-address={HOST}:{self.port}"])
