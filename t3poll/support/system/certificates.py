"""Trusting what `gh` trusts: the system's certificate authorities, and the user's own."""

import os
import ssl
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from t3poll.support.errors import T3pollError

# Where Debian, Fedora, SUSE and Alpine keep them. A Python from conda or uv may look somewhere else.
_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


def trust(authorities: str | None, folders: str | None) -> ssl.SSLContext:
    """A context for one connection."""
    if sys.platform in ("darwin", "win32"):
        import truststore

        # It holds a lock throughout a handshake, so a shared one would let one slow server delay all.
        return _with_own(truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT), authorities, folders)
    return _from_bundle(authorities, folders)


@cache
def _from_bundle(authorities: str | None, folders: str | None) -> ssl.SSLContext:
    """Here truststore would only load a bundle too, but anew for each connection."""
    import certifi

    # Not `create_default_context`: from Python 3.13 it refuses many a company's authority over its form.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # An authority need not be a root.
    context.load_default_certs()
    bundle = next(filter(os.path.isfile, _BUNDLES), None) or certifi.where()
    loaded = ssl.get_default_verify_paths().cafile
    if not (loaded and Path(loaded).samefile(bundle)):
        context.load_verify_locations(bundle)
    return _with_own(context, authorities, folders)


def _with_own(context: ssl.SSLContext, authorities: str | None, folders: str | None) -> ssl.SSLContext:
    if authorities:
        try:
            context.load_verify_locations(authorities)
        except OSError as error:
            raise T3pollError(f"Cannot load certificates from {authorities}: {error.strerror}.") from None
    # File by file: only OpenSSL would look in a folder, and only for names that are hashes.
    for folder in filter(None, (folders or "").split(os.pathsep)):
        for file in {entry.resolve() for entry in Path(folder).glob("*")}:
            with suppress(OSError):
                context.load_verify_locations(file)
    return context
