"""How a client reached GitHub, kept in a private file so that any consumer can do the same."""

import json
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from t3poll.github.failures import BadToken
from t3poll.github.hosts import api_urls, gh_hosts_file, gh_logins, is_cloud
from t3poll.support.environment import path_variable, state_home, variable
from t3poll.support.errors import T3pollError
from t3poll.support.files import read_text, remove, write_private
from t3poll.support.processes import bare_environment, find_program, run_program

_TOKEN = re.compile(r"[!-~]{1,4096}")
_KEYRING_VARIABLES = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "XDG_DATA_HOME", "XDG_STATE_HOME")
_AUTHORITY_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")

# All that decides how GitHub is reached. Codex passes on to its MCP servers only what is named.
VARIABLES_READ = (
    "GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN",
    "GH_HOST", "T3POLL_GITHUB_API_URL", "GH_CONFIG_DIR", "XDG_CONFIG_HOME", "APPDATA",
    "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy",
    *_KEYRING_VARIABLES, *_AUTHORITY_VARIABLES, "SSL_CERT_DIR",
)  # fmt: skip


@dataclass(frozen=True, kw_only=True, repr=False)
class Access:
    host: str
    api: str
    graphql: str
    proxy: str | None = None
    authorities: str | None = None
    authorities_folder: str | None = None
    # Either a token from the environment, or where gh keeps its own, to be looked up each time.
    variable: str | None = None
    token: str | None = None
    gh_hosts: str | None = None
    gh: str | None = None
    gh_environment: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of_this_process(cls, host: str) -> Self:
        api, graphql = api_urls(host)
        authorities = next(filter(None, map(path_variable, _AUTHORITY_VARIABLES)), None)
        name = next((name for name in token_variables(host) if variable(name)), None)
        hosts_file = gh_hosts_file()
        gh = None if name else find_program("gh")
        keyring = {name: os.environ[name] for name in _KEYRING_VARIABLES if name in os.environ}
        return cls(
            host=host,
            api=api,
            graphql=graphql,
            proxy=_proxy_for(api),
            authorities=str(authorities) if authorities else None,
            authorities_folder=str(folder) if (folder := path_variable("SSL_CERT_DIR")) else None,
            variable=name,
            token=variable(name) if name else None,
            gh_hosts=None if name else str(hosts_file),
            gh=str(Path(gh).absolute()) if gh else None,
            gh_environment=bare_environment() | keyring | {"GH_CONFIG_DIR": str(hosts_file.parent)}
            if gh
            else {},
        )

    @classmethod
    def load(cls, access_id: str) -> Self:
        try:
            return cls(**json.loads(read_text(_folder() / f"{access_id}.json")))
        except (T3pollError, ValueError):
            raise BadToken("This watch's GitHub token is lost.", "Run `t3poll watch` again.") from None

    @property
    def id(self) -> str:
        # Clients that differ only in PATH and the like share one access, and so each read.
        return sha256(repr(asdict(self) | {"gh_environment": None}).encode()).hexdigest()[:24]

    @property
    def source(self) -> str:
        return self.variable or "gh's login"

    def save(self) -> None:
        write_private(_folder() / f"{self.id}.json", json.dumps(asdict(self)))

    def read_token(self) -> str:
        token = (
            self.token or (self.gh_hosts and gh_logins(Path(self.gh_hosts)).get(self.host)) or self._ask_gh()
        )
        if not token:
            raise BadToken(
                f"No GitHub token for {self.host}.",
                f"Run `gh auth login`, or set {token_variables(self.host)[0]}.",
            )
        token = token.strip("\"'")  # An env file's quotes, where nothing removed them.
        if not _TOKEN.fullmatch(token):
            raise BadToken(
                f"The GitHub token in {self.source} holds a space or an odd character.", "Copy it again."
            )
        return token

    def login_stamp(self) -> int:
        """Changes when gh signs in, refreshes or switches account."""
        with suppress(OSError):
            return Path(self.gh_hosts).stat().st_mtime_ns if self.gh_hosts else 0
        return 0

    def _ask_gh(self) -> str | None:
        if not self.gh:
            return None
        command = [self.gh, "auth", "token", "--hostname", self.host]
        try:
            answer = run_program(command, seconds=15, environment=self.gh_environment)
        except OSError:
            return None
        return None if answer.returncode else answer.stdout.strip()


def token_variables(host: str) -> tuple[str, str]:
    return (
        ("GH_TOKEN", "GITHUB_TOKEN") if is_cloud(host) else ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
    )


def forget_all_but(access_ids: set[str]) -> None:
    for path in _folder().glob("*.json"):
        if path.stem not in access_ids:
            remove(path)


def _folder() -> Path:
    return state_home() / "github"


def _proxy_for(api: str) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = (proxies.get("https") or proxies.get("all") or "").strip()
    if not proxy or not api.startswith("https:") or proxy_bypass(urlsplit(api).netloc):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    if not proxy.lower().startswith(("http://", "https://")):
        raise T3pollError(
            "The proxy in your environment is not an http or https one.", "Set HTTPS_PROXY to one."
        )
    return proxy
