"""T3's Codex: an entry that is off in Codex's own file, and launch arguments that switch it on."""

import re
from collections.abc import Sequence
from pathlib import Path

from t3poll.agents import t3_arguments
from t3poll.agents.codex import installation
from t3poll.agents.codex.hook import CodexHook
from t3poll.agents.hooks import Programs
from t3poll.agents.registration import NAME, McpServer, ServerEntry
from t3poll.agents.t3_provider import T3Provider
from t3poll.edits.documents import Plan
from t3poll.support.errors import T3pollError

OVERRIDE = "T3CODE_CODEX_LAUNCH_ARGS"

_WAIT = ["-c", f"{installation.GRACE}=0"]
_SWITCHED_OFF = "t3poll setup: T3 has its own entry"


class CodexProvider(T3Provider):
    provider = "codex"
    driver = "codex"
    place = 1

    def entry(self, plan: Plan) -> ServerEntry | None:
        arguments = self._variable(plan, OVERRIDE) or self._setting(plan, "launchArgs")
        return self._entry(plan) if self._switch in arguments else None

    def add(self, plan: Plan, server: McpServer) -> None:
        entry = self._entry(plan)
        self._drop_markers(entry)
        installation.write_entry(plan, entry, server, enabled=False, variables=self._variables(server))
        self._switch_off_global(plan, server)
        if self.chosen_home:
            home = str(self.chosen_home)
            self._set(plan, "homePath", home, f"Make {home} the Codex home of {self.id}.")
        if override := self._variable(plan, OVERRIDE):
            self._check_override(plan, override)
        else:
            arguments = self._arguments(plan)
            self._append(plan, arguments, self._missing_from(arguments))

    def remove(self, plan: Plan) -> None:
        try:
            override, entry = self._variable(plan, OVERRIDE), self._entry(plan)
        except T3pollError as error:
            if self._switch in self._setting(plan, "launchArgs"):
                raise
            # A provider that was never set up must not keep the others from being removed.
            plan.note(f"Left out {self.title}. {error}")
            return
        if self._switch in override:
            # Codex does not start when told to enable a server that it does not have.
            raise T3pollError(
                f"Take `-c {self._switch}` out of {OVERRIDE} and restart T3.", "Then try again."
            )
        self._strip_arguments(plan, self._stripped)
        self._drop_markers(entry)
        entry.remove()
        document, switch = entry.document, ("mcp_servers", NAME, "enabled")
        others = [name for name in document.get(("mcp_servers",), dict) or () if name.startswith(f"{NAME}_")]
        # Setup for Codex itself may have switched it on since, and the comment stays on its line.
        if not others and document.is_marked(switch, _SWITCHED_OFF) and not document.get(switch, bool):
            document.remove(switch, f"Switch the MCP server {NAME} back on.")

    @property
    def _switch(self) -> str:
        return f"mcp_servers.{self.name}.enabled=true"

    def _entry(self, plan: Plan) -> ServerEntry:
        return installation.entry_in(plan, self._home(plan), self.name)

    def _home(self, plan: Plan) -> Path:
        if self.chosen_home:
            return self.chosen_home
        named = self._setting(plan, "homePath")
        if not named and not self._setting(plan, "shadowHomePath"):
            named = self._variable(plan, "CODEX_HOME")
        return self._as_t3_finds(named or "~/.codex", "Pass --codex-home.")

    def _hook(self, plan: Plan, home: Path, arguments: Sequence[str], known: Programs) -> CodexHook:
        return CodexHook(plan, home, arguments, known, self._setting(plan, "shadowHomePath"))

    def _missing_from(self, arguments: str) -> list[str]:
        words = t3_arguments.words(arguments)
        overrides = [
            value for flag, value in zip(words, [*words[1:], ""], strict=False) if flag in ("-c", "--config")
        ]
        overrides += [match[1] for word in words if (match := re.fullmatch("(?:-c=?|--config=)(.+)", word))]
        keys = [override.partition("=")[0].strip() for override in overrides if override != self._switch]
        if not all(re.match(r"[^=-][^=]*=", override) for override in overrides):
            raise self._bad_arguments("have a -c with no key=value")
        if any(re.fullmatch(rf"mcp_servers(\.{self.name}(\..*)?)?", key) for key in keys):
            raise self._bad_arguments(f"override mcp_servers or its entry {self.name}")
        switch = [] if self._switch in overrides else ["-c", self._switch]
        return switch + ([] if installation.GRACE in keys else _WAIT)

    def _stripped(self, arguments: str) -> str:
        # The wait is ours only where it follows the switch. Anywhere else, the user wrote it.
        for flag in ("-c", "--config"):
            for ours in ([flag, self._switch, *_WAIT], [flag, self._switch], [f"{flag}={self._switch}"]):
                arguments = t3_arguments.without(arguments, ours)
        return arguments

    def _check_override(self, plan: Plan, override: str) -> None:
        if self.has_siblings and self._own_variable(plan, OVERRIDE) is None:
            raise T3pollError(
                f"T3 runs with {OVERRIDE}, which gives all its Codex providers the same launch arguments.",
                "Move them into each provider's settings, unset it and restart T3.",
            )
        missing = self._missing_from(override)
        if self._switch in missing:
            raise T3pollError(
                f"{OVERRIDE} replaces the launch arguments of {self.title}.",
                f"Move its value into them and unset it, or add `{' '.join(missing)}` to it. "
                "Then restart T3, and try again.",
            )
        if missing:
            plan.note(f"Add `{' '.join(missing)}` to {OVERRIDE}, or a turn may begin without the tools.")

    def _drop_markers(self, entry: ServerEntry) -> None:
        # The entry is known by its name: other settings may have come to stand between these.
        markers = [f"# {NAME} managed {self.name} {side}" for side in ("begin", "end")]
        entry.document.drop_comments(markers, "Remove the TypeScript installer's markers.")

    def _switch_off_global(self, plan: Plan, server: McpServer) -> None:
        everywhere = installation.entry_in(plan, self._home(plan), NAME)
        if not everywhere.fields or everywhere.fields.get("enabled") is False:
            return
        # One with this very command comes from `setup --agent codex`, and is meant.
        if self.keep_global or everywhere.command == server.command:
            plan.note(f"Codex's own {NAME} entry stays on, so T3's sessions list the tools twice.")
        else:
            change = f"Switch off the MCP server {NAME}, which every Codex session loads (see --keep-global)."
            everywhere.document.set((*everywhere.keys, "enabled"), False, change, comment=_SWITCHED_OFF)


T3_PROVIDER = CodexProvider
