import ssl
from contextlib import closing

import psutil
import pytest
import trustme

from t3poll.simulator.server import LoopbackServer, Response
from t3poll.support.web import NoAnswer, UntrustedCertificate, Web


def connections_to(server):
    open_now = (c for c in psutil.Process().net_connections() if c.status == psutil.CONN_ESTABLISHED)
    return [c for c in open_now if c.raddr.port == server.server_port]


def test_closing_ends_idle_connections_and_then_the_one_in_use():
    with closing(LoopbackServer(lambda request: Response(200, b"ok"))) as server:
        web = Web()
        with web.stream("GET", server.url) as response:
            web.fetch("GET", server.url)
            assert len(connections_to(server)) == 2
            web.close()
            assert len(connections_to(server)) == 1
            assert response.read() == b"ok"
        assert connections_to(server) == []


def test_untrusted_certificate_is_told_apart_from_no_answer():
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    with closing(Web()) as web:
        with (
            closing(LoopbackServer(lambda request: None, tls=tls)) as server,
            pytest.raises(UntrustedCertificate),
        ):
            web.fetch("GET", server.url)
        with closing(LoopbackServer(lambda request: None)) as server, pytest.raises(NoAnswer) as failure:
            web.fetch("GET", server.url)
    assert failure.type is NoAnswer
