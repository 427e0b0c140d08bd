"""Compares queries and answers with GitHub's GraphQL schema. Each comparison yields its faults."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import graphql
from graphql import GraphQLResolveInfo, GraphQLSchema


def load(file: Path) -> GraphQLSchema:
    introspection = json.loads(file.read_bytes())
    # It deprecates some fields in ways that the newest specification forbids.
    return graphql.build_client_schema(introspection.get("data", introspection), assume_valid=True)


def with_merge_info(old: GraphQLSchema, current: GraphQLSchema) -> GraphQLSchema:
    """What the merge-info preview added, before it became part of the schema."""
    field = "extend type PullRequest { mergeStateStatus: MergeStateStatus! }"
    addition = graphql.parse(f"{graphql.print_type(current.type_map['MergeStateStatus'])}\n{field}")
    return graphql.extend_schema(old, addition, assume_valid=True)


def faults_of_query(schema: GraphQLSchema, query: str) -> Iterator[str]:
    return (error.message for error in graphql.validate(schema, graphql.parse(query)))


def faults_of_answer(
    schema: GraphQLSchema, query: str, variables: Mapping[str, Any], data: Any
) -> Iterator[str]:
    """A right answer comes out unchanged when the query is run on it."""
    result = graphql.execute_sync(
        schema,
        graphql.parse(query),
        data,
        variable_values=dict(variables),
        field_resolver=_field,
        type_resolver=_type,
    )
    yield from (error.message for error in result.errors or ())
    if not result.errors and json.dumps(result.data, sort_keys=True) != json.dumps(
        _narrowed(data), sort_keys=True
    ):
        yield "An answer has other fields or types than its query asks for."


def _field(source: Mapping[str, Any], info: GraphQLResolveInfo, **_: Any) -> Any:
    value = source[str(info.path.key)]
    kind = graphql.get_named_type(info.return_type)
    is_own_scalar = graphql.is_scalar_type(kind) and not graphql.is_specified_scalar_type(kind)
    if is_own_scalar and not isinstance(value, str | None):
        raise TypeError(f"{info.field_name} is a {kind}, which GitHub sends as a string.")
    return _narrowed({info.field_name: value})[info.field_name] if info.field_name == "databaseId" else value


def _type(value: Mapping[str, Any], info: GraphQLResolveInfo, abstract: Any) -> str:
    """The type that the answer names, or else the first that the query asks about."""
    selections = info.field_nodes[0].selection_set.selections
    asked = [
        each.type_condition.name.value for each in selections if isinstance(each, graphql.InlineFragmentNode)
    ]
    return value.get("__typename") or [*asked, info.schema.get_possible_types(abstract)[0].name][0]


def _narrowed(value: Any) -> Any:
    """GitHub declares `databaseId` as a 32-bit Int, and sends larger ones."""
    if isinstance(value, list):
        return list(map(_narrowed, value))
    if isinstance(value, dict):
        return {
            k: v % 2**31 if k == "databaseId" and isinstance(v, int) else _narrowed(v)
            for k, v in value.items()
        }
    return value
