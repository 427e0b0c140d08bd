"""Runs a GraphQL query against the simulator's types."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from t3poll.simulator.github.commit import Record
from t3poll.simulator.github.pull import Pull
from t3poll.simulator.github.repository import Forbidden
from t3poll.simulator.github.schema import TYPES, Edge, Root
from t3poll.simulator.github.selections import Selection, Variable, parse

Path = tuple[str | int, ...]


def answer(
    query: str, variables: Mapping[str, Any], pulls: Mapping[str, Pull], lacking: Collection[str]
) -> tuple[Record, int]:
    """The reply, and its cost in points. `lacking` holds each `Type.field` that this server does not have."""
    try:
        selections = parse(query)
    except ValueError as error:
        return {"errors": [{"message": f"Parse error: {error}"}]}, 0
    if undefined := list(_undefined("Query", selections, lacking, ("query",))):
        return {"errors": undefined}, 0
    execution = _Execution(variables)
    data = execution.object("Query", Root(pulls, query), selections, ())
    cost = max(1, round(execution.requests(selections) / 100))
    return {"data": data} | ({"errors": execution.errors} if execution.errors else {}), cost


def _fields(type_name: str, selections: Sequence[Selection]) -> Iterator[Selection]:
    for selection in selections:
        if selection.key:
            yield selection
        elif selection.name == type_name:
            yield from _fields(type_name, selection.below)


def _undefined(
    type_name: str, selections: Sequence[Selection], lacking: Collection[str], path: Path
) -> Iterator[Record]:
    for selection in _fields(type_name, selections):
        name = selection.name
        if name == "__typename":
            continue
        if name not in TYPES[type_name] or f"{type_name}.{name}" in lacking:
            yield {
                "path": [*path, name],
                "extensions": {"code": "undefinedField", "typeName": type_name, "fieldName": name},
                "message": f"Field '{name}' doesn't exist on type '{type_name}'",
            }
        elif isinstance(edge := TYPES[type_name][name], Edge):
            yield from _undefined(edge.to, selection.below, lacking, (*path, name))


@dataclass
class _Execution:
    variables: Mapping[str, Any]
    errors: list[Record] = field(default_factory=list)

    def requests(self, selections: Sequence[Selection]) -> int:
        """As GitHub counts them: one for each connection of each parent, if every page were full."""
        total = 0
        for selection in selections:
            arguments = self._arguments(selection)
            size = arguments.get("first") or arguments.get("last")
            total += bool(size) + (size or len(arguments.get("ids", "1"))) * self.requests(selection.below)
        return total

    def object(self, type_name: str, source: Any, selections: Sequence[Selection], path: Path) -> Record:
        return {
            str(each.key): self._field(type_name, source, each, (*path, str(each.key)))
            for each in _fields(type_name, selections)
        }

    def _field(self, type_name: str, source: Any, selection: Selection, path: Path) -> Any:
        if selection.name == "__typename":
            return type_name
        resolver = TYPES[type_name][selection.name]
        if not isinstance(resolver, Edge):
            return resolver(source)
        try:
            found = resolver.follow(source, **self._arguments(selection))
        except Forbidden:
            return self._fail("FORBIDDEN", "Resource not accessible by personal access token", path)
        return self._complete(resolver.to, found, selection.below, path)

    def _complete(self, type_name: str, found: Any, selections: Sequence[Selection], path: Path) -> Any:
        if isinstance(found, list):
            return [self._complete(type_name, each, selections, (*path, i)) for i, each in enumerate(found)]
        if isinstance(found, LookupError):
            return self._fail("NOT_FOUND", str(found), path)
        return None if found is None else self.object(type_name, found, selections, path)

    def _fail(self, kind: str, message: str, path: Path) -> Any:
        self.errors.append({"type": kind, "path": path, "message": message})
        return None

    def _arguments(self, selection: Selection) -> dict[str, Any]:
        return {
            name: self.variables.get(value.name) if isinstance(value, Variable) else value
            for name, value in selection.arguments.items()
        }
