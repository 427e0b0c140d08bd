"""What all talk with T3 shares: connections, JSON models, and the descriptor that needs no token."""

import atexit
from functools import cache
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from t3poll.support.errors import T3pollError
from t3poll.support.web import NoAnswer, Web


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        frozen=True,
        defer_build=True,
        hide_input_in_errors=True,
    )


Parsed = TypeVar("Parsed", bound=Model)


def parse(model: type[Parsed], text: str | bytes) -> Parsed | None:
    try:
        return model.model_validate_json(text)
    except ValidationError:
        return None


@cache
def web(authorities: str | None = None) -> Web:
    """Shared by the whole process, which keeps its connections to T3 open between looks."""
    shared = Web(authorities=authorities)
    atexit.register(shared.close)
    return shared


class Descriptor(Model):
    environment_id: str
    server_version: str = "unknown"
    orchestration_protocol_version: int = 1


def describe(origin: str, authorities: str | None = None) -> Descriptor:
    try:
        reply = web(authorities).fetch(
            "GET", f"{origin}/.well-known/t3/environment", deadline=10, limit=1_000_000
        )
    except NoAnswer as error:
        raise T3pollError(f"Cannot reach T3. {error}", "Check that it is running.") from None
    descriptor = parse(Descriptor, reply.body)
    if descriptor is None:
        raise T3pollError(f"{origin} does not answer as T3 does (HTTP {reply.status}).", "Check the address.")
    return descriptor
