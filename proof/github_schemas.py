"""The queries, the models and the simulator agree with GitHub's schemas: python -m proof.github_schemas"""

import importlib
import json
import pkgutil
import re
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

from graphql import GraphQLSchema
from pydantic import BaseModel

import t3poll.github
from proof import github_traffic, graphql_schema
from proof.github_traffic import Query, Traffic
from proof.openapi import Description
from proof.sandbox import check, enter, npm_package, options
from t3poll.github import models

OPENAPI, GRAPHQL = "24.0.0", "16.0.0"
OPENAPI_WITH_3_12 = "17.0.0"
# npm has no GraphQL schema of Enterprise Server. This is github.com's from January 2024, just before 3.12
# came out. Like 3.12, it has neither `mergeStateStatus` nor `fullDatabaseId` on inline comments.
GRAPHQL_LIKE_3_12 = "14.53.0"


@dataclass(frozen=True, kw_only=True)
class Server:
    description: Description
    schema: GraphQLSchema
    schema_with_preview: GraphQLSchema

    def schema_for(self, query: Query) -> GraphQLSchema:
        return self.schema_with_preview if query.has_preview else self.schema


def defined_queries() -> set[str]:
    """Some are templates, with `%s` for what differs between servers."""
    modules = pkgutil.walk_packages(t3poll.github.__path__, "t3poll.github.")
    values = [value for module in modules for value in vars(importlib.import_module(module.name)).values()]
    return {value for value in values if isinstance(value, str) and re.match(r"query\s*[({]", value)}


def defined_fields() -> set[str]:
    classes = [
        each for each in vars(models).values() if isinstance(each, type) and issubclass(each, BaseModel)
    ]
    return {f"{model.__name__}.{name}" for model in classes for name in model.model_fields}


def query_faults(server: Server, queries: Iterable[Query]) -> Iterator[str]:
    for query in queries:
        yield from graphql_schema.faults_of_query(server.schema_for(query), query.text)


def template_faults(server: Server, templates: Iterable[str], sent: set[Query]) -> Iterator[str]:
    """Each must be sent in at least one form that this server takes."""
    for template in templates:
        pattern = ".*".join(map(re.escape, template.split("%s")))
        tries = [list(query_faults(server, [query])) for query in sent if re.fullmatch(pattern, query.text)]
        yield from min(tries, key=len, default=[f"No timeline sends this query: {template}"])


def graphql_answer_faults(server: Server, traffic: Traffic) -> Iterator[str]:
    is_valid = {
        query: not any(query_faults(server, [query])) for query in {each[0] for each in traffic.graphql}
    }
    for query, variables, body in traffic.graphql:
        answer = json.loads(body)
        if "data" in answer and is_valid[query]:
            schema = server.schema_for(query)
            yield from graphql_schema.faults_of_answer(
                schema, query.text, json.loads(variables), answer["data"]
            )
        elif "data" in answer:
            yield "The simulator answers a query that the schema refuses."
        elif is_valid[query]:
            yield f"The simulator refuses a valid query: {answer['errors'][0]['message']}"


def rest_answer_faults(server: Server, traffic: Traffic) -> Iterator[str]:
    description = server.description
    routes = {path: description.route(path) for path in {path for path, _ in traffic.rest}}
    for path, body in traffic.rest:
        if route := routes[path]:
            yield from description.faults_of_answer(json.loads(body), description.response(route), route)
        else:
            yield f"{path} does not exist"


def model_faults(server: Server, traffic: Traffic, expected: set[str]) -> Iterator[str]:
    """Each of the `expected` fields must be in at least one answer that its model reads."""
    description = server.description
    found: set[str] = set()
    for path, model, inside in traffic.sources:
        if route := description.route(path):
            yield from description.faults_of_model(model, description.entry(route, inside), route, found)
        else:
            yield f"{path} does not exist"
    yield from (f"{name} is in no answer that its model was seen to read" for name in expected - found)


def report(faults: Iterable[str], claim: str) -> bool:
    """Unlike `check` it goes on, so that one run shows every fault."""
    listed = sorted(set(faults))
    print(f"{'FAILED' if listed else 'ok':8}{claim}", *listed, sep="\n          ")
    return not listed


def compare(server: Server, traffic: Traffic, *, is_current: bool) -> bool:
    """An older server may lack a model's field, or refuse the first form of a query."""
    sent, templates = {query for query, _, _ in traffic.graphql}, defined_queries()
    fields = defined_fields() if is_current else set()
    routes = len({path for path, _, _ in traffic.sources})
    claims = (
        {f"the {len(sent)} queries that were sent are valid": query_faults(server, sent)}
        if is_current
        else {}
    )
    claims |= {
        f"the {len(templates)} queries in the code were sent in a valid form": template_faults(
            server, templates, sent
        ),
        f"the models take all that {routes} routes can send": model_faults(server, traffic, fields),
        f"{len(traffic.rest)} simulated REST answers fit": rest_answer_faults(server, traffic),
        f"{len(traffic.graphql)} simulated GraphQL answers fit": graphql_answer_faults(server, traffic),
    }
    outcomes = [report(faults, claim) for claim, faults in claims.items()]
    return all(outcomes) and bool(templates and traffic.rest)


def catch_planted_faults(current: Server, old: Server) -> None:
    def caught(faults: Iterable[str], what: str, count: int = 1) -> None:
        listed = set(faults)
        check(len(listed) == count, f"the checks catch {what}", listed)

    def asking(fields: str) -> Query:
        return Query(text=f'{{ node(id: "x") {{ ... on PullRequest {{ {fields} }} }} }}')

    class Wrong(BaseModel):
        number: str
        mergeable: bool
        draft: bool
        colour: str = ""

    caught(query_faults(current, [asking("colour")]), "an unknown field in a query")
    caught(query_faults(old, [asking("mergeStateStatus")]), "a preview's field without its header")
    caught(template_faults(old, [asking("%s").text], set()), "a query that is never sent")
    caught(template_faults(old, [asking("%s").text], {asking("colour")}), "a query with no valid form")

    pull = "/repos/O/R/pulls/1"
    faults = model_faults(current, Traffic(sources={(pull, Wrong, None)}), {"Wrong.colour"})
    caught(faults, "a model's wrong type, refused null, needless demand and unknown field", 4)

    body = json.dumps({"number": "1", "state": "merged", "colour": "red", "head": None, "closed_at": "now"})
    faults = rest_answer_faults(current, Traffic(rest={(pull, body.encode())}))
    caught(faults, "a REST answer's wrong type, enum, field, null and time", 5)

    right = {"state": "OPEN", "id": "x", "updatedAt": "2027-01-01T00:00:00Z"}
    for what, wrong in {
        "enum": {"state": "open"},
        "null": {"id": None},
        "type": {"id": 1},
        "time": {"updatedAt": 1},
        "field": {"isDraft": True},
    }.items():
        exchange = (
            asking("state id updatedAt"),
            "{}",
            json.dumps({"data": {"node": right | wrong}}).encode(),
        )
        caught(
            graphql_answer_faults(current, Traffic(graphql={exchange})), f"a GraphQL answer's wrong {what}"
        )


def main() -> None:
    arguments = options(__doc__).parse_args()
    rest, old_rest = (
        npm_package("@octokit/openapi", each, run_scripts=False) / "generated"
        for each in (OPENAPI, OPENAPI_WITH_3_12)
    )
    schemas = [
        npm_package("@octokit/graphql-schema", each, run_scripts=False) / "schema.json"
        for each in (GRAPHQL, GRAPHQL_LIKE_3_12)
    ]
    enter(arguments.t3poll)

    with ProcessPoolExecutor() as pool:
        recordings = [pool.submit(github_traffic.record, enterprise=each) for each in (False, True)]
        traffic, old_traffic = (recording.result() for recording in recordings)
    schema, old_schema = map(graphql_schema.load, schemas)
    current = Server(
        description=Description(rest / "api.github.com.json"), schema=schema, schema_with_preview=schema
    )
    old = Server(
        description=Description(old_rest / "ghes-3.12.json"),
        schema=old_schema,
        schema_with_preview=graphql_schema.with_merge_info(old_schema, schema),
    )

    catch_planted_faults(current, old)
    print("github.com")
    fits_current = compare(current, traffic, is_current=True)
    print("Enterprise Server 3.12")
    fits_old = compare(old, old_traffic, is_current=False)
    sys.exit(0 if fits_current and fits_old else "The code and GitHub's schemas disagree.")


if __name__ == "__main__":
    main()
