"""T3's Claude: a file of our own, named in the launch arguments."""

from collections.abc import Sequence
from pathlib import Path

from t3poll.agents import t3_arguments
from t3poll.agents.claude.hook import ClaudeHook
from t3poll.agents.claude.installation import DEFAULTS, RULE
from t3poll.agents.hooks import Programs
from t3poll.agents.registration import MAY_CALL, NAME, McpServer, ServerEntry
from t3poll.agents.t3_provider import T3Provider
from t3poll.edits.documents import Plan, SettingsFile
from t3poll.support.errors import T3pollError

_AS_CONFIG, _AS_PLUGIN = "--mcp-config", "--plugin-dir"
_RULES = {_AS_CONFIG: RULE, _AS_PLUGIN: f"mcp__plugin_{NAME}_{NAME}"}
# Claude adds up what both spellings allow, and T3 takes them for two flags.
_ALLOWING = ("--allowed-tools", "--allowedTools")


class ClaudeProvider(T3Provider):
    provider = "claude"
    driver = "claudeAgent"
    place = 2

    def entry(self, plan: Plan) -> ServerEntry | None:
        return self._entry(plan) if self.name in self._setting(plan, "launchArgs") else None

    def add(self, plan: Plan, server: McpServer) -> None:
        entry = self._entry(plan)
        entry.write(server, {}, defaults=DEFAULTS, variables=self._variables(server))
        entry.document.set(
            ("name",), NAME, "Give the file a name, so that Claude can load it as a plugin too."
        )

        arguments = self._arguments(plan)
        theirs = self._stripped(arguments)
        taken = {word.partition("=")[0] for word in t3_arguments.words(theirs)}
        way = self._free_flag(taken)
        ours = [way, self._ways[way]]
        if allowing := [flag for flag in _ALLOWING if flag not in taken]:
            ours += [allowing[0], _RULES[way]]
        else:
            plan.note(f"Claude asks before it calls t3poll's tools, unless you allow {_RULES[way]}.")
        if t3_arguments.position(arguments, ours) is None:
            self._append(plan, theirs, ours)
            if allowing:
                plan.note(MAY_CALL.format("Claude"))
        else:
            self._append(plan, arguments, [])

    def remove(self, plan: Plan) -> None:
        self._strip_arguments(plan, self._stripped)
        self._entry(plan).document.replace(None, f"Remove the MCP server {NAME}.")

    def _hook(self, plan: Plan, home: Path, arguments: Sequence[str], known: Programs) -> ClaudeHook:
        return ClaudeHook(plan.open(SettingsFile, home / "settings.json"), arguments, known)

    def _home(self, plan: Plan) -> Path:
        named = self._setting(plan, "homePath") or self._variable(plan, "CLAUDE_CONFIG_DIR")
        return self._as_t3_finds(named or "~/.claude", "Give the provider an absolute one in T3's settings.")

    @property
    def _file(self) -> Path:
        # Claude does not start without it, so it lives with T3's settings and not in the state folder.
        return self.host.home / self.name / ".claude-plugin" / "plugin.json"

    @property
    def _ways(self) -> dict[str, str]:
        return {_AS_CONFIG: str(self._file), _AS_PLUGIN: str(self._file.parents[1])}

    def _entry(self, plan: Plan) -> ServerEntry:
        return ServerEntry(plan.open(SettingsFile, self._file), ("mcpServers", NAME))

    def _free_flag(self, taken: set[str]) -> str:
        """T3 keeps only the last of a repeated flag, so repeating the user's would drop their servers."""
        if _AS_CONFIG not in taken:
            return _AS_CONFIG
        if not taken & {_AS_PLUGIN, "--strict-mcp-config"}:
            return _AS_PLUGIN
        raise T3pollError(
            f"The launch arguments of {self.title} leave no way to add a server: T3 keeps one {_AS_CONFIG}, "
            f"and {_AS_PLUGIN} is taken or shut out.",
            f"Add t3poll to your own {_AS_CONFIG} file.",
        )

    def _stripped(self, arguments: str) -> str:
        # A rule is ours only where it follows our file. Anywhere else, the user wrote it.
        for way, value in self._ways.items():
            for rule in (*([flag, _RULES[way]] for flag in _ALLOWING), []):
                arguments = t3_arguments.without(arguments, [way, value, *rule])
        return arguments


T3_PROVIDER = ClaudeProvider
