"""A certificate authority for test servers."""

import ssl
from pathlib import Path

import trustme


class Authority:
    """A client trusts it when SSL_CERT_FILE is set to `cert_file`."""

    def __init__(self, folder):
        self._authority = trustme.CA()
        self.cert_file = str(Path(folder) / "authority.pem")
        self._authority.cert_pem.write_to_path(self.cert_file)

    def server_context(self, *names, **options):
        """For host names, wildcards or addresses. `options` are trustme's, such as `not_after`."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._authority.issue_cert(*names, **options).configure_cert(context)
        return context
