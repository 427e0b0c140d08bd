import os
import socket
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from t3poll.simulator.server import LoopbackServer, Response
from t3poll.support.errors import T3pollError
from t3poll.support.system import certificates
from t3poll.support.web import NoAnswer, UntrustedCertificate, Web


@pytest.fixture
def authority():
    authority = trustme.CA()
    authority.cert_pem.write_to_path("company.pem")
    return authority


def fetch(authority, host="127.0.0.1", **trusted):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(host).configure_cert(tls)
    trusted = {name: os.pathsep.join(map(os.path.abspath, paths)) for name, paths in trusted.items()}
    with closing(LoopbackServer(lambda _: Response(200), tls=tls)) as server, closing(Web(**trusted)) as web:
        return web.fetch("GET", server.url, deadline=10).status


def test_authority_whose_basic_constraints_are_not_critical_is_accepted(authority):
    """From Python 3.13, the default context refuses it."""
    usual = x509.load_pem_x509_certificate(authority.cert_pem.bytes())
    key = serialization.load_pem_private_key(authority.private_key_pem.bytes(), None)
    lax = x509.CertificateBuilder(
        usual.issuer,
        usual.subject,
        usual.public_key(),
        usual.serial_number,
        usual.not_valid_before_utc,
        usual.not_valid_after_utc,
        [x509.Extension(each.oid, False, each.value) for each in usual.extensions],
    )
    Path("lax.pem").write_bytes(lax.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
    assert fetch(authority, authorities=["lax.pem"]) == 200


def test_folder_of_authorities_may_hold_any_names_and_other_files(authority):
    Path("notes.txt").write_text("Ask IT.")
    assert fetch(authority, authorities_folder=["missing", "."]) == 200


def test_authority_vouches_only_for_its_own_certificates_and_their_hosts(authority):
    for signer, host in ((trustme.CA(), "127.0.0.1"), (authority, "example.com")):
        with pytest.raises(UntrustedCertificate):
            fetch(signer, host, authorities=["company.pem"])


def test_authority_counts_for_an_https_proxy_too(authority):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with (
        closing(LoopbackServer(lambda _: None, tls=tls)) as proxy,
        closing(Web(proxy=proxy.url, authorities=str(Path("company.pem").absolute()))) as web,
        pytest.raises(NoAnswer, match="501"),  # It was reached, and knows no CONNECT.
    ):
        web.fetch("GET", proxy.url)


def test_missing_file_of_authorities_is_named(authority):
    with pytest.raises(T3pollError, match=r"Cannot load certificates from .*gone\.pem"):
        fetch(authority, authorities=["gone.pem"])


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the system keeps no bundle")
def test_systems_bundle_counts_wherever_python_looks(authority, monkeypatch):
    monkeypatch.setattr(certificates, "_BUNDLES", ["missing.pem", "company.pem"])
    assert fetch(authority, authorities_folder=["of this test alone"]) == 200


def test_server_that_hangs_in_its_handshake_delays_no_other(authority):
    def ask(port):
        with closing(Web(authorities=str(Path("company.pem").absolute()))) as web, suppress(NoAnswer):
            web.fetch("GET", f"https://127.0.0.1:{port}")

    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor() as threads:
        silent.settimeout(20)
        hanging = threads.submit(ask, silent.getsockname()[1])
        with silent.accept()[0] as connection:
            connection.recv(1)
            assert fetch(authority, authorities=["company.pem"]) == 200
            assert not hanging.done()
