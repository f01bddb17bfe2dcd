"""TLS over any byte stream, and whom it trusts.

The event loops' own TLS transports hold a 256 KB buffer for each connection, read on while
paused, and linger when closed. A layer over `ssl.MemoryBIO` does none of that, and nests.
"""

import asyncio
import os
import ssl
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import certifi

_OP_LEGACY_SERVER_CONNECT = 0x4  # The ssl module names it from Python 3.12.
_RECORD_SIZE = 16 * 1024


@cache
def _context(
    verify: bool, legacy: bool, check_hostname: bool, trust_settings: tuple[str | None, ...]
) -> ssl.SSLContext:
    """Loading the roots is slow, so contexts are shared. `trust_settings` only keys the cache."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = check_hostname
    context.set_alpn_protocols(["http/1.1"])
    if verify:
        context.load_default_certs()
        context.load_verify_locations(cadata=certifi.contents())
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    else:
        context.verify_mode = ssl.CERT_NONE
    if legacy:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            context.minimum_version = ssl.TLSVersion.TLSv1
        context.set_ciphers("ALL:!aNULL:!eNULL:@SECLEVEL=0")
        context.options |= _OP_LEGACY_SERVER_CONNECT
    else:
        # As browsers do: no DHE, whose parameters are often weak, but RSA key exchange.
        context.set_ciphers("ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:kRSA+AES:!AESCCM:@SECLEVEL=2")
    return context


class TlsLayer:
    """The client's end of one TLS session, which writes its records to `send`."""

    def __init__(
        self, host: str, verify: bool, legacy: bool, send: Callable[[bytes], None]
    ) -> None:
        self._host = host.rstrip(".")
        # OpenSSL does not let a wildcard match a label with an underscore. Browsers do.
        self._checks_name_itself = verify and "_" in host
        trust_settings = (os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
        context = _context(verify, legacy, verify and not self._checks_name_itself, trust_settings)
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._session = context.wrap_bio(self._incoming, self._outgoing, False, self._host)
        self._send = send
        self.handshake: asyncio.Future[Exception | None]
        self.handshake = asyncio.get_running_loop().create_future()
        """Its result is None on success, else the error."""
        self.ended = False
        self.error: ssl.SSLError | None = None

    def write(self, data: bytes) -> None:
        self._session.write(data)
        self._send(self._outgoing.read())

    def feed(self, data: bytes | memoryview) -> bytes:
        """Return the plaintext that `data` completes. Afterwards, look at `ended` and `error`."""
        incoming = self._incoming
        incoming.write(data)
        records = []
        try:
            if not self.handshake.done():
                self._session.do_handshake()
                if self._checks_name_itself:
                    self._check_name()
                self.handshake.set_result(None)
            while incoming.pending and not self.ended:
                records.append(self._session.read(_RECORD_SIZE))
                self.ended = not records[-1]
        except ssl.SSLWantReadError:
            pass
        except ssl.SSLZeroReturnError:
            self.ended = True
        except ssl.SSLError as error:
            self.ended, self.error = True, error.with_traceback(None)
        if self._outgoing.pending:
            self._send(self._outgoing.read())
        return b"".join(records)

    def _check_name(self) -> None:
        certificate: dict[str, Any] = self._session.getpeercert() or {}
        listed = certificate.get("subjectAltName", ())
        names = {name.lower() for kind, name in listed if kind == "DNS"}
        parent = self._host.partition(".")[2]
        if self._host not in names and not ("." in parent and f"*.{parent}" in names):
            error = ssl.SSLCertVerificationError()
            error.verify_message = f"Hostname mismatch, certificate is not valid for {self._host}"
            raise error


def describe_tls_error(error: ssl.SSLError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"the certificate was refused: {error.verify_message}"
    reason = getattr(error, "reason", None) or "protocol error"
    return f"TLS failed: {reason.lower().replace('_', ' ')}"
