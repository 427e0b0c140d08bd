"""The version of each kind of JSON object that t3poll stores."""

from collections.abc import Callable, Mapping
from typing import Any

from t3poll.support.errors import T3pollError

Upgrade = Callable[[dict[str, Any]], dict[str, Any]]


class Format:
    """Each upgrade leads from one version to the next. An object that names none has version 1."""

    def __init__(self, what: str, *upgrades: Upgrade) -> None:
        self._what = what
        self._upgrades = upgrades
        self._newest = len(upgrades) + 1

    def stamped(self, fields: Mapping[str, object]) -> dict[str, object]:
        return {"format": self._newest, **fields}

    def opened(self, stored: Mapping[str, object]) -> dict[str, Any]:
        """The fields as the newest version has them."""
        fields = dict(stored)
        version = fields.pop("format", 1)
        if not isinstance(version, int) or not 1 <= version <= self._newest:
            raise T3pollError(f"A newer t3poll stored {self._what}.", "Upgrade this one.")
        for upgrade in self._upgrades[version - 1 :]:
            fields = upgrade(fields)
        return fields
