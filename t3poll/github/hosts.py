"""Which GitHub hosts the user has named, and where their APIs are."""

from pathlib import Path

from t3poll.github.reference import GITHUB, default_host, host_name
from t3poll.support.environment import path_variable, variable
from t3poll.support.errors import T3pollError
from t3poll.support.files import read_text
from t3poll.support.system import system


def gh_hosts_file() -> Path:
    if folder := path_variable("GH_CONFIG_DIR"):
        return folder / "hosts.yml"
    if folder := path_variable("XDG_CONFIG_HOME"):
        return folder / "gh" / "hosts.yml"
    if system.APPLICATION_DATA_VARIABLE and (folder := path_variable(system.APPLICATION_DATA_VARIABLE)):
        return folder / "GitHub CLI" / "hosts.yml"
    return Path.home() / ".config" / "gh" / "hosts.yml"


def gh_logins(path: Path) -> dict[str, str]:
    """Each host that gh knows, with its token. That is empty when it is in the keyring."""
    if not path.exists():
        return {}
    import yaml

    try:
        hosts = yaml.safe_load(read_text(path)) or {}
        return {
            host_name(str(host)): str((entry or {}).get("oauth_token") or "") for host, entry in hosts.items()
        }
    except (yaml.YAMLError, AttributeError) as error:
        # The parser's whole message would quote the line, and so perhaps the token.
        mark = getattr(error, "problem_mark", None)
        fault = "is not a list of hosts"
        if mark:
            fault = f"is not YAML at line {mark.line + 1}, column {mark.column + 1} (a tab, or pasted text?)"
        raise T3pollError(f"{path} {fault}.", "Mend it, or run `gh auth login`.") from None


def named_hosts() -> set[str]:
    from t3poll.config import Settings  # It loads pydantic.

    return {
        GITHUB,
        default_host(),
        *gh_logins(gh_hosts_file()),
        *map(host_name, Settings.load().github.hosts),
    }


def is_cloud(host: str) -> bool:
    return host == GITHUB or host.endswith(".ghe.com")


def api_urls(host: str) -> tuple[str, str]:
    """REST and GraphQL. A host is never contacted just because it stands in a URL."""
    from t3poll.support.web import checked_url

    if host != GITHUB and host not in named_hosts():
        raise T3pollError(
            f"{host} is not a GitHub host that you have named, so it was not contacted.",
            f"If it is your GitHub Enterprise, run `gh auth login --hostname {host}` or set GH_HOST={host}.",
        )
    if not is_cloud(host):
        return f"https://{host}/api/v3", f"https://{host}/api/graphql"
    replacement = variable("T3POLL_GITHUB_API_URL") if host == GITHUB else None
    api = checked_url(replacement, "T3POLL_GITHUB_API_URL") if replacement else f"https://api.{host}"
    return api, f"{api}/graphql"
