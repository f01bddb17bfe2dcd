"""A TCP relay on loopback, through which one client can be cut off from a server."""

import socket
import threading
import time
from contextlib import suppress

from tests.support.servers import HOST


class Relay:
    """Passes connections to its own `port` on to `target`. Use it as a context manager."""

    def __init__(self, target, address=(HOST, 0)):
        self.target, self._state, self._sockets = target, "open", []
        self.bytes_a_second = None  # of each connection, in each direction
        self._lost = set()  # sockets on which nothing passes any more
        self._listener = socket.create_server(address)
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.cut()
        _hang_up(self._listener)

    def cut(self):
        """Close every connection, now and as it is made."""
        self._state = "cut"
        while self._sockets:
            _hang_up(self._sockets.pop())

    def silence(self):
        """Keep the connections, and let nothing through."""
        self._state = "silent"
        self._lost.update(self._sockets)

    def mend(self):
        """Serve new connections. Those that were silenced stay so, as behind a restarted NAT."""
        self._state = "open"

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                try:
                    self._connect(client)
                except OSError:
                    client.close()

    def _connect(self, client):
        if self._state == "cut":
            raise ConnectionRefusedError
        server = socket.create_connection((HOST, self.target))
        self._sockets += [client, server]
        if self._state == "silent":
            self._lost |= {client, server}
        for ends in ((client, server), (server, client)):
            ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if pace := self.bytes_a_second:
                    time.sleep(len(data) / pace)
                if source not in self._lost:
                    sink.sendall(data)
        if source not in self._lost:
            with suppress(OSError):
                sink.shutdown(socket.SHUT_WR)


def _hang_up(connection):
    with connection, suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
