import os
import socketserver
import ssl
import threading
from pathlib import Path

import pytest
import trustme

from t3poll.github.access import Access
from t3poll.github.hosts import api_urls
from t3poll.service.list import list_watches
from t3poll.service.stop import stop
from t3poll.simulator.github import GitHubSimulator
from t3poll.simulator.server import Response
from t3poll.support.errors import T3pollError
from tests.programs import stand_in
from tests.relay import relay
from tests.world import comment, only

pytestmark = pytest.mark.over_http


def write_hosts(text, encoding="utf-8"):
    path = Path.home() / ".config" / "gh" / "hosts.yml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize("value", ["ghp_a", " ghp_a\r\n", '"ghp_a"'])
def test_token_is_read_as_people_set_it(monkeypatch, value):
    monkeypatch.setenv("GH_TOKEN", "")
    monkeypatch.setenv("GITHUB_TOKEN", value)
    assert Access.of_this_process("github.com").read_token() == "ghp_a"


def test_odd_token_is_refused_without_being_shown(monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "Bearer ghp_secret")
    with pytest.raises(T3pollError, match="in GH_TOKEN holds a space") as refusal:
        Access.of_this_process("github.com").read_token()
    assert "secret" not in str(refusal.value)


def test_gh_login_is_read_without_gh():
    write_hosts("# Mine\r\ngithub.com:\r\n    oauth_token: gho_a\r\n    user: me\r\n", "utf-8-sig")
    assert Access.of_this_process("github.com").read_token() == "gho_a"


def test_broken_hosts_file_is_named_and_not_quoted():
    write_hosts("github.com:\n  oauth_token: gho_secret: [\n")
    with pytest.raises(T3pollError, match=r"hosts\.yml is not YAML at line 2") as refusal:
        Access.of_this_process("github.com").read_token()
    assert "secret" not in str(refusal.value)


def test_keyring_token_comes_from_the_clients_own_gh(world, monkeypatch, home):
    asked = ["auth", "token", "--hostname", "github.com"]
    stand_in("gh", f"import sys; assert sys.argv[1:] == {asked}; print({world.github.token!r})")
    monkeypatch.delenv("GH_TOKEN")
    world.watch()
    monkeypatch.setenv("PATH", "")
    only(world.step(comment("c")))
    assert not [path for path in home.rglob("*.json") if world.github.token in path.read_text()]


def test_new_gh_login_is_picked_up(world, monkeypatch):
    monkeypatch.delenv("GH_TOKEN")
    write_hosts(f"github.com: {{oauth_token: {world.github.token}}}")
    world.watch()
    world.run(61)
    world.github.tokens = {"gho_new"}
    write_hosts("github.com: {oauth_token: gho_new}")
    assert "alice" in only(world.step(comment("c")))


def test_client_with_a_new_token_mends_a_failing_watch(world, monkeypatch, home):
    world.watch()
    world.github.tokens = {"ghp_new"}
    assert world.step(comment("c")) == []
    monkeypatch.setenv("GH_TOKEN", "ghp_new")
    list_watches()
    assert "alice" in only(world.run(1))


def test_token_from_the_environment_is_kept_only_while_its_watches_live(world, monkeypatch, home):
    def holders():
        return [p for p in home.rglob("*") if p.is_file() and world.github.token.encode() in p.read_bytes()]

    world.watch()
    monkeypatch.delenv("GH_TOKEN")
    only(world.step(comment("c")))
    assert [path.parent.name for path in holders()] == ["github"]
    stop(None, Path.cwd())
    assert holders() == []


def test_each_kind_of_host_has_its_own_api_and_token(monkeypatch):
    write_hosts("git.example.com: {user: me}\nacme.ghe.com: {user: me}\n")
    monkeypatch.setenv("GH_TOKEN", "cloud")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "server")
    monkeypatch.setenv("T3POLL_GITHUB_API_URL", "http://127.0.0.1:9/")
    assert api_urls("github.com") == ("http://127.0.0.1:9", "http://127.0.0.1:9/graphql")
    assert api_urls("acme.ghe.com") == ("https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql")
    assert api_urls("git.example.com") == (
        "https://git.example.com/api/v3",
        "https://git.example.com/api/graphql",
    )
    assert Access.of_this_process("acme.ghe.com").read_token() == "cloud"
    assert Access.of_this_process("git.example.com").read_token() == "server"
    with pytest.raises(T3pollError, match="not contacted"):
        api_urls("other.ghe.com")


def test_plain_http_is_for_loopback_only(monkeypatch):
    monkeypatch.setenv("T3POLL_GITHUB_API_URL", "http://git.example.com")
    with pytest.raises(T3pollError, match="must be an https URL"):
        api_urls("github.com")


class Tunnel(socketserver.StreamRequestHandler):
    def handle(self):
        port = int(self.rfile.readline().split()[1].rpartition(b":")[2])
        while self.rfile.readline().strip():
            pass
        self.server.tunnels += 1
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        relay(self.connection, port)


def test_enterprise_host_behind_a_proxy_with_a_private_authority(world, monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "our authority.pem")
    proxy = world.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel))
    proxy.daemon_threads, proxy.tunnels = True, 0
    threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
    world.callback(proxy.shutdown)
    enterprise = world.enter_context(GitHubSimulator(tls=tls, clock=lambda: world.now))
    world.pull = enterprise.add_pull()
    with monkeypatch.context() as client:
        for name, value in (
            enterprise.environment | {"HTTPS_PROXY": f"127.0.0.1:{proxy.server_address[1]}"}
        ).items():
            client.setenv(name, value)
        with pytest.raises(T3pollError, match="SSL_CERT_FILE"):
            world.watch()
        client.setenv("SSL_CERT_FILE", str(tmp_path / "our authority.pem"))
        world.watch()
    assert "HTTPS_PROXY" not in os.environ
    tunnels = proxy.tunnels
    assert f"https://{enterprise.host}/acme/widgets/pull/12" in only(world.step(comment("c")))
    assert proxy.tunnels > tunnels
    assert world.github.served == []


@pytest.mark.parametrize("headers", [{}, {"X-GitHub-SSO": "required"}])
def test_tokens_that_fail_alike_do_not_take_turns(world, monkeypatch, headers):
    def forbid_comments(request, answer):
        is_refused = (
            request.path.endswith("/12/comments") and "ghp_whole" not in request.headers["Authorization"]
        )
        return Response(403, headers=headers) if is_refused else answer(request)

    world.watch()
    world.github.tokens |= {"ghp_other", "ghp_whole"}
    world.github.intercept = forbid_comments
    assert world.step(comment("c"), seconds=60) == []
    before = len(world.github.served)
    for token in ["ghp_other", world.github.token] * 18:  # As two open MCP servers offer them.
        monkeypatch.setenv("GH_TOKEN", token)
        list_watches()
        world.run(5)
    assert len(world.requests_since(before)) < 40
    monkeypatch.setenv("GH_TOKEN", "ghp_whole")
    list_watches()
    assert "alice" in only(world.run(60))
