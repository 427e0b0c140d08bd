import hashlib
import json
import tomllib
from dataclasses import dataclass
from pathlib import Path

SETTINGS = ".t3/userdata/settings.json"
CODEX = ".codex/config.toml"


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def result(self):
        assert self.code == 0, self.err
        return self.json

    @property
    def refusal(self):
        assert (self.code, self.out, self.err.count("\n")) == (1, "", 1), self
        return self.err


def save(name, content):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content, indent=2)).encode())
    return path


def text(name):
    return (Path.home() / name).read_bytes().decode()


def load(name):
    return (tomllib.loads if str(name).endswith(".toml") else json.loads)(text(name).removeprefix("\ufeff"))


def files(folder=None):
    """All but the backups."""
    found = (folder or Path.home()).rglob("*")
    return {path: path.read_bytes() for path in found if path.is_file() and path.suffix != ".bak"}


def entry_name(provider="codex"):
    """As the TypeScript installer names it."""
    return (
        "t3poll_" + hashlib.sha256(f"{(Path.home() / '.t3').resolve()}\n{provider}".encode()).hexdigest()[:12]
    )


def switch(provider="codex"):
    return f"-c mcp_servers.{entry_name(provider)}.enabled=true"
