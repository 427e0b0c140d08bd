"""T3's socket has the guards of every other request."""

import ssl
from contextlib import ExitStack, closing

import pytest
import trustme

from t3poll.simulator.server import LoopbackServer, Response
from t3poll.simulator.t3.wire import serve_socket
from t3poll.support.errors import T3pollError
from t3poll.support.files import write_private
from t3poll.support.web import NoAnswer
from t3poll.t3 import rpc
from t3poll.t3.server import T3Server
from t3poll.t3.wire import Descriptor

EXIT = {"_tag": "Exit", "exit": "done"}


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield (
            lambda handler, **options: servers.enter_context(closing(LoopbackServer(handler, **options))).url
        )


@pytest.fixture
def call(tmp_path):
    write_private(token := tmp_path / "token", "hush")

    def call(url, authorities=None):
        descriptor = Descriptor(environment_id="e")
        server = T3Server(origin=url, descriptor=descriptor, token_source=token, authorities=authorities)
        return rpc.call(server, "method", {})

    return call


def answering(answer):
    return lambda request: serve_socket(request, lambda _: answer)


def test_answer_is_found_in_a_batch(serve, call):
    assert call(serve(answering([{"_tag": "Pong"}, EXIT]))) == EXIT


def test_token_goes_neither_to_a_proxy_nor_after_a_redirect(serve, call, monkeypatch):
    seen = []
    elsewhere = serve(seen.append)
    for name in ("http_proxy", "https_proxy", "ws_proxy"):
        monkeypatch.setenv(name, elsewhere)
    assert call(serve(answering(EXIT))) == EXIT
    with pytest.raises(NoAnswer):
        call(serve(lambda _: Response(307, headers={"Location": elsewhere.replace("http", "ws")})))
    assert not seen


def test_socket_that_never_ends_the_call_is_given_up(serve, call, monkeypatch):
    monkeypatch.setattr(rpc, "DEADLINE", 0.2)
    with pytest.raises(NoAnswer, match="took over"):
        call(serve(answering({"_tag": "Pong"})))


def test_oversized_answer_is_not_read(serve, call, monkeypatch):
    monkeypatch.setattr(rpc, "SIZE_LIMIT", 100)
    with pytest.raises(NoAnswer):
        call(serve(answering(EXIT | {"padding": "x" * 100})))


@pytest.mark.parametrize(("status", "tries"), [(401, 2), (403, 1)])
def test_refused_token_is_named_and_not_quoted(serve, call, status, tries):
    seen = []
    with pytest.raises(T3pollError, match="refuses the token") as refusal:
        call(serve(lambda request: seen.append(request) or Response(status)))
    assert len(seen) == tries and "hush" not in str(refusal.value)


def test_certificate_must_come_from_a_trusted_authority(serve, call, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    url = serve(answering(EXIT), tls=tls)
    assert call(url, str(tmp_path / "authority.pem")) == EXIT
    with pytest.raises(NoAnswer, match="certificate"):
        call(url)
