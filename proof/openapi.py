"""Compares answers and pydantic models with an OpenAPI description. Each comparison yields its faults."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError

Schema = dict[str, Any]

_KINDS = {
    NoneType: "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_SAMPLES = {"null": None, "boolean": True, "integer": 5_000_000_000, "number": 1.5, "string": "text"}
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")


class Description:
    def __init__(self, file: Path) -> None:
        self._document = json.loads(file.read_bytes())
        readable = [route for route, methods in self._document["paths"].items() if "get" in methods]
        # `/pulls/comments` goes before `/pulls/{pull_number}`.
        self._routes = {
            route: re.compile(re.sub(r"\{[\w-]+\}", "[^/]+", route))
            for route in sorted(readable, key=lambda route: route.count("{"))
        }

    def route(self, path: str) -> str | None:
        return next((route for route, pattern in self._routes.items() if pattern.fullmatch(path)), None)

    def response(self, route: str) -> Schema:
        reply = self._resolved(self._document["paths"][route]["get"]["responses"]["200"])
        return reply["content"]["application/json"]["schema"]

    def entry(self, route: str, inside: str | None) -> Schema:
        """The schema of what a route lists, or of its one object."""
        schema = self._resolved(self.response(route))
        schema = self._resolved(schema["properties"][inside]) if inside else schema
        return schema.get("items", schema)

    def faults_of_answer(self, value: Any, schema: Schema, where: str) -> Iterator[str]:
        """Each field that it gives must exist and fit. It need not give them all."""
        kind = _KINDS[type(value)]
        kinds = (kind, "number") if kind == "integer" else (kind,)
        tries = [
            list(self._faults_within(value, shape, where))
            for shape in self._shapes(schema)
            if shape.get("type", kind) in kinds
        ]
        yield from min(tries, key=len, default=[f"{where} cannot be {kind}"])

    def _faults_within(self, value: Any, shape: Schema, where: str) -> Iterator[str]:
        if value not in shape.get("enum", [value]):
            yield f"{where} cannot be {value!r}"
        elif shape.get("format") == "date-time" and not _MOMENT.fullmatch(value):
            yield f"{where} is not a time"
        elif isinstance(value, list):
            for item in value:
                yield from self.faults_of_answer(item, shape.get("items", {}), f"{where}[]")
        elif isinstance(value, dict):
            for name, item in value.items():
                if name in shape.get("properties", {}):
                    yield from self.faults_of_answer(item, shape["properties"][name], f"{where}.{name}")
                else:
                    yield f"{where}.{name} does not exist"

    def faults_of_model(self, annotation: Any, schema: Schema, where: str, found: set[str]) -> Iterator[str]:
        """It must take all that the schema allows. Each `Model.field` that exists goes into `found`."""
        options = _options(annotation)
        items = [get_args(option)[0] for option in options if get_origin(option) in (list, tuple)]
        models = [option for option in options if isinstance(option, type) and issubclass(option, BaseModel)]
        for shape in self._shapes(schema):
            kind = shape.get("type")
            if kind == "array" and items:
                yield from self.faults_of_model(items[0], shape["items"], f"{where}[]", found)
            elif kind == "object" and models:
                yield from self._faults_of_fields(models[0], shape, found)
            elif kind is not None:
                samples = shape.get("enum") or [(_SAMPLES | {"array": [], "object": {}})[kind]]
                if not all(
                    _takes(annotation, sample) for sample in samples if sample is not None or kind == "null"
                ):
                    yield f"{where} refuses {kind} values that GitHub can send"

    def _faults_of_fields(self, model: type[BaseModel], shape: Schema, found: set[str]) -> Iterator[str]:
        for name, field in model.model_fields.items():
            key, where = field.alias or name, f"{model.__name__}.{name}"
            if key not in shape.get("required", ()) and _refuses(model, {}, key):
                yield f"{where} is required, and GitHub can leave it out"
            if key not in shape.get("properties", {}):
                continue
            found.add(where)
            for each in self._shapes(shape["properties"][key]):
                if each.get("type") != "null":
                    yield from self.faults_of_model(field.annotation, each, where, found)
                elif _refuses(model, {key: None}, key):
                    yield f"{where} refuses null, which GitHub can send"

    def _resolved(self, schema: Schema) -> Schema:
        if "$ref" not in schema:
            return schema
        _, _, section, name = schema["$ref"].split("/")
        return self._resolved(self._document["components"][section][name])

    def _shapes(self, schema: Schema) -> Iterator[Schema]:
        """The alternatives that a schema allows, each of one type."""
        schema = self._resolved(schema)
        if schema.get("nullable"):
            yield {"type": "null"}
        if alternatives := schema.get("oneOf") or schema.get("anyOf"):
            for alternative in alternatives:
                yield from self._shapes(alternative)
        elif "allOf" in schema:
            parts = [self._resolved(part) for part in schema["allOf"]]
            yield {
                "type": "object",
                "properties": {
                    name: each for part in parts for name, each in part.get("properties", {}).items()
                },
                "required": [name for part in parts for name in part.get("required", ())],
            }
        else:
            implied = {"type": "object"} if "properties" in schema else {}
            yield implied | {key: value for key, value in schema.items() if key != "nullable"}


def _options(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _options(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [option for each in get_args(annotation) for option in _options(each)]
    return [annotation]


def _takes(annotation: Any, sample: Any) -> bool:
    try:
        TypeAdapter(annotation).validate_json(json.dumps(sample), strict=True)
    except ValidationError as error:
        return all(each["type"] == "string_pattern_mismatch" for each in error.errors())
    return True


def _refuses(model: type[BaseModel], fields: dict[str, Any], key: str) -> bool:
    try:
        model.model_validate(fields)
    except ValidationError as error:
        return any(each["loc"][:1] == (key,) for each in error.errors())
    return False
