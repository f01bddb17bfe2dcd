"""The TLS options that a server's URL may have."""

import ssl

from streamspider.errors import InputError

TLS_OPTIONS = ("cacertfile", "certfile", "keyfile")


def tls_context(files: dict[str, str], setting: str) -> ssl.SSLContext:
    """Reads the files, so it blocks. `setting` is the name of the URL, for an InputError."""
    try:
        context = ssl.create_default_context(cafile=files.get("cacertfile"))
        if "certfile" in files:
            # Without a password, OpenSSL would prompt on the terminal for an encrypted key.
            context.load_cert_chain(files["certfile"], files.get("keyfile"), password="")
    except (OSError, ValueError) as error:
        raise InputError(
            f"A certificate in {setting} cannot be read ({', '.join(files.values())}): {error}."
        ) from None
    return context
