"""A simulated T3 thread, and how each protocol shows it."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

STATES = ("idle", "running", "approval", "question", "starting", "snoozed", "error", "archived", "deleted")
WORKING = ("running", "approval", "question")
GONE = ("archived", "deleted")
PROJECT = {"id": "project-1", "title": "widgets", "workspaceRoot": "/home/user/widgets"}


def stamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def encode(value: object) -> bytes:
    """As JavaScript writes JSON."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


@dataclass(frozen=True, kw_only=True)
class Message:
    id: str
    text: str
    arrived_at: float
    steered: bool


@dataclass(kw_only=True)
class Thread:
    id: str
    title: str
    provider: str
    state: str
    updated_at: float
    overrides: dict[str, Any]
    runs: int = 1
    messages: list[Message] = field(default_factory=list)

    @property
    def run_id(self) -> str:
        return f"run:thread:{self.id}:ordinal:{self.runs}"

    @property
    def native_id(self) -> str:
        return f"native-{self.id}"

    def summary(self, protocol: int) -> dict[str, Any]:
        """The thread's entry in the shell."""
        updated = stamp(self.updated_at)
        shared = {
            "id": self.id,
            "projectId": PROJECT["id"],
            "title": self.title,
            "modelSelection": {"instanceId": self.provider, "model": "scripted"},
            "runtimeMode": "approval-required",
            "interactionMode": "default",
            "branch": "main",
            "worktreePath": None,
            "createdAt": updated,
            "updatedAt": updated,
            "archivedAt": updated if self.state == "archived" else None,
            "settledOverride": None,
            "settledAt": None,
            "snoozedUntil": "2100-01-01T00:00:00.000Z" if self.state == "snoozed" else None,
            "snoozedAt": updated if self.state == "snoozed" else None,
            "latestUserMessageAt": stamp(self.messages[-1].arrived_at) if self.messages else None,
            "hasActionableProposedPlan": False,
        }
        if protocol == 1:
            return shared | self._protocol_1(updated) | self.overrides
        origin = {"createdBy": "user", "creationSource": "web"}
        return origin | shared | self._protocol_2(updated) | self.overrides

    def detail(self, protocol: int) -> dict[str, Any]:
        messages = [
            {"id": each.id, "role": "user", "text": each.text, "createdAt": stamp(each.arrived_at)}
            for each in self.messages
        ]
        if protocol == 1:
            return {"thread": self.summary(1) | {"messages": messages}}
        native = {"driver": self.provider, "nativeId": self.native_id, "strength": "strong"}
        providers = [{"driver": self.provider, "appThreadId": self.id, "nativeThreadRef": native}]
        return {"projection": {"thread": self.summary(2), "providerThreads": providers, "messages": messages}}

    def _protocol_1(self, updated: str) -> dict[str, Any]:
        working = self.state in WORKING
        status = "running" if working else self.state if self.state in ("starting", "error") else "ready"
        turn = {"turnId": self.run_id, "state": "completed" if status == "ready" else status}
        return {
            "pullRequests": [],
            "branchPullRequest": None,
            "latestTurn": None if status == "starting" else turn,
            "session": {
                "threadId": self.id,
                "status": status,
                "providerName": self.provider,
                "providerInstanceId": self.provider,
                "activeTurnId": self.run_id if working else None,
                "lastError": "The turn failed." if status == "error" else None,
                "updatedAt": updated,
            },
            "hasPendingApprovals": self.state == "approval",
            "hasPendingUserInput": self.state == "question",
            "backgroundLiveness": None,
        }

    def _protocol_2(self, updated: str) -> dict[str, Any]:
        resting = {"starting": "starting", "error": "failed"}.get(self.state, "completed")
        status = "running" if self.state in WORKING else resting
        kind = {"approval": "command", "question": "user_input"}.get(self.state)
        return {
            "providerInstanceId": self.provider,
            "lineage": {"parentThreadId": None, "relationshipToParent": None, "rootThreadId": self.id},
            "activeProviderThreadId": f"provider-thread:provider:{self.provider}:native-thread:{self.id}",
            "latestRunId": self.run_id,
            "activeRunId": self.run_id if status in ("running", "starting") else None,
            "status": status,
            "pendingRuntimeRequest": kind and {"id": "request-1", "kind": kind, "createdAt": updated},
            "deletedAt": updated if self.state == "deleted" else None,
        }
