"""What a tool call has done to a pull request. The call says what was tried, and its output the result."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from t3poll.hook.shell import UNKNOWN, Command, Steps, commands_in
from t3poll.support.text import printable

_PULL = r"https://[\w.:-]+/[\w.-]+/[\w.-]+/pull/\d+"
_ALONE_ON_A_LINE = rf"(?m)^[ \t]*({_PULL})[ \t]*$"
_IN_JSON = rf'(?<!\\)"(?:html_|display_)?url":\s*"({_PULL})"'
_REF_LINE = (
    r"(?P<flag>[-+*=! ])(?: (?P<summary>\[[^\]]+\]|\w+\.\.\.?\w+) +(?:\S+ -> )?(?P<branch>\S+)"
    r"|\t\S*:(?P<ref>\S+)\t)"  # With --porcelain.
)
_END_OF_A_LOOP = r"[;\n][ \t]*done\b"
_GIT_TAKES_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "-o", "--push-option", "--receive-pack")
_GH_TAKES_VALUE = (
    "-R", "--repo", "-H", "--head", "--header", "-B", "--base", "-t", "--title", "-b", "--body",
    "-X", "--method", "-f", "--raw-field", "-F", "--field", "--body-file", "--input", "-q", "--jq",
)  # fmt: skip
_SENDS_FIELDS = {"-f", "--raw-field", "-F", "--field", "--input"}


class Opened(NamedTuple):
    url: str


class OpenedUnseen(NamedTuple):
    """`gh pr create` ran, and its output does not tell which pull request it made."""

    steps: Steps
    head: str | None  # [OWNER:]BRANCH. None for the folder's own branch.


class Pushed(NamedTuple):
    steps: Steps
    remotes: tuple[str | None, ...]  # URLs or names, of which the first on GitHub counts. None is the usual.
    branch: str | None  # None for the folder's own.


class PushedUnseen(NamedTuple):
    """`git push` ran, and only the checkout can tell whether it worked."""

    steps: Steps
    revision: str


Deed = Opened | OpenedUnseen | Pushed | PushedUnseen


class _Call(NamedTuple):
    command: Command
    operands: list[str]
    options: dict[str, str]


def deeds_in(event: Mapping[str, object]) -> list[Deed]:
    """`event` is in Claude Code's form, which Codex shares and the plugin for OpenCode copies."""
    tool, given, response = str(event.get("tool_name")), event.get("tool_input"), event.get("tool_response")
    failed = "error" in event or (isinstance(response, dict) and response.get("isError") is True)
    if not isinstance(given, dict):
        return []
    if not re.search("(?i)bash|shell", tool):
        return [] if failed else list(_of_mcp_tool(tool, given, _text(response)))
    script = given.get("command")
    if not (isinstance(script, str) and re.search(r"\b(push|gh)\b", script)):
        return []
    calls = list(map(_parsed, commands_in(script, ("git", "gh"))))
    output = printable(_text([response, event.get("error")]))
    in_background = isinstance(response, dict) and bool(response.get("backgroundTaskId"))
    opened = _opened([call for call in calls if call.command.program == "gh"], script, output, failed)
    return list(dict.fromkeys([*opened, *_pushed(list(filter(_is_push, calls)), output, in_background)]))


def _text(response: object) -> str:
    if isinstance(response, dict):
        response = [response.get(key) for key in ("stdout", "stderr", "content", "text")]
    if isinstance(response, list):
        return "\n".join(filter(None, map(_text, response)))
    return response if isinstance(response, str) else ""


def _of_mcp_tool(tool: str, given: Mapping[str, object], result: str) -> Iterator[Deed]:
    if tool.endswith("create_pull_request"):
        if found := re.search(_IN_JSON, result) or re.search(f"({_PULL})", result):
            yield Opened(found[1])
    elif tool.endswith(("push_files", "create_or_update_file")):
        name, branch = f"{given.get('owner')}/{given.get('repo')}", given.get("branch")
        found = re.search(rf"(?i)https://([\w.-]+)/(?:api/v3/)?(?:repos/)?{re.escape(name)}/", result)
        if found and isinstance(branch, str):
            yield Pushed((), (f"https://{found[1]}/{name}",), branch)


def _parsed(command: Command) -> _Call:
    takes_value = _GIT_TAKES_VALUE if command.program == "git" else _GH_TAKES_VALUE
    operands, options, words = [], {}, iter(command.arguments)
    for word in words:
        name, _, value = word.partition("=")
        if word in takes_value:
            options[word] = next(words, "")
        elif word.startswith("-"):
            options[name] = value
        else:
            operands.append(word)
    return _Call(command, operands, options)


def _opened(calls: Sequence[_Call], script: str, output: str, failed: bool) -> Iterator[Deed]:
    opening = list(filter(_opens, calls))
    if not opening or re.search(r"(?i)a pull request .*already exists", output):
        return
    urls = re.findall(_IN_JSON, output) or re.findall(_ALONE_ON_A_LINE, output)
    urls = [url for url in dict.fromkeys(urls) if not re.search(rf"{re.escape(url)}\b", script)]
    # What another command prints beside it looks just the same.
    is_mixed = any(_lists(call) for call in calls if call not in opening) or (
        len(urls) > len(opening) and not re.search(_END_OF_A_LOOP, script)
    )
    if urls and not is_mixed:
        yield from map(Opened, urls)
        return
    for command, _, options in opening:
        if urls or (command.is_captured and not failed):
            yield OpenedUnseen(command.steps, _literal(options.get("--head") or options.get("-H")))


def _opens(call: _Call) -> bool:
    _, operands, options = call
    if operands[:2] in (["pr", "create"], ["pr", "new"]):
        return not options.keys() & {"--dry-run", "--web", "-w", "--help", "-h"}
    method = (
        options.get("-X") or options.get("--method") or ("POST" if options.keys() & _SENDS_FIELDS else "")
    )
    return operands[:1] == ["api"] and operands[-1].endswith("/pulls") and method.upper() == "POST"


def _lists(call: _Call) -> bool:
    return bool({"view", "list", "status", "api", "search"} & set(call.operands[:2]))


def _is_push(call: _Call) -> bool:
    is_no_push = any(
        re.fullmatch(r"--(dry-run|delete|help)|-[a-z]*[ndh][a-z]*", name) for name in call.options
    )
    return call.command.program == "git" and call.operands[:1] == ["push"] and not is_no_push


def _pushed(pushes: Sequence[_Call], output: str, in_background: bool) -> Iterator[Deed]:
    reports = _reports(output)
    for command, operands, _ in pushes:
        steps = (*command.steps, *(value for name, value in pairwise(command.arguments) if name == "-C"))
        remote = operands[1] if operands[1:] else None
        for url, branches in reports:
            # Git names the URL after the user's rewriting, which may hide that it is GitHub's.
            remotes = (url, remote) if len(pushes) == 1 else (url,)
            yield from (Pushed(steps, remotes, branch) for branch in branches)
        if len(reports) + output.count("Everything up-to-date") >= len(pushes):
            continue
        for refspec in operands[2:] or ["HEAD"]:
            source, _, target = refspec.removeprefix("+").partition(":")
            if source and in_background:  # No hook runs when it ends.
                yield Pushed(steps, (remote,), _literal((target or source).removeprefix("refs/heads/")))
            elif source:
                yield PushedUnseen(steps, _literal(source) or "HEAD")


def _reports(output: str) -> list[tuple[str, list[str]]]:
    """Each remote that git says it pushed to, and the branches that moved there."""
    reports: list[tuple[str, list[str]]] = []
    for url, block in re.findall(r"(?m)^To (.+)((?:\n(?: [-+*=! ] |[-+*=! ]\t).*)+)", output):
        branches = []
        for line in re.finditer(rf"\n ?{_REF_LINE}", block):
            branch = line["branch"] or line["ref"].removeprefix("refs/heads/")
            if line["flag"] == "!":
                # A dry run reports success in the same words, before the real push is refused.
                reports = [
                    (to, [each for each in moved if (to, each) != (url, branch)]) for to, moved in reports
                ]
            elif line["flag"] in " +*" and line["summary"] != "[new tag]" and not branch.startswith("refs/"):
                branches.append(branch)
        reports.append((url, branches))
    return reports


def _literal(name: str | None) -> str | None:
    """None for the folder's own branch, which is also what a variable in its place nearly always holds."""
    return None if not name or name in ("HEAD", "@") or UNKNOWN in name else name
