"""On Windows: an MCP client asks for a watch and leaves. The consumer stays, and wakes npm's Codex."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

import psutil
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from proof.sandbox import check, until
from t3poll.agents.child import is_alive, tree_of
from tests.destinations.agent.sessions import FAKE_CLI, Codex, behave, calls, go
from tests.programs import as_npm_installs
from tests.stage import INSTALLED, Stage
from tests.world import comment

# The server, with a child beside it that only has a process group of its own. That one shows the job at work.
_SERVER = f"""\
import pathlib, subprocess as s, sys
wait, apart = "import time; time.sleep(600)", s.CREATE_NEW_PROCESS_GROUP | s.CREATE_NO_WINDOW
plain = s.Popen([sys.executable, "-c", wait], stdin=s.DEVNULL, stdout=s.DEVNULL, creationflags=apart)
pathlib.Path("plain").write_text(str(plain.pid))
s.call([{str(INSTALLED)!r}, "mcp"], stdin=sys.stdin, stdout=sys.stdout)"""


async def watch_and_leave(stage: Stage, thread: str) -> tuple[psutil.Process, psutil.Process]:
    """The consumer, and the server's plain child."""
    server = StdioServerParameters(
        command=sys.executable, args=["-c", _SERVER], env=stage.environment, cwd=stage.folder
    )
    async with Client(server, client_info=Implementation(name="codex-mcp-client", version="1")) as client:
        arguments = {"pr": stage.pull.url, "intervalSeconds": 1}
        result = await client.call_tool("watch", arguments, meta={"threadId": thread})
        check(not result.is_error, "the Python SDK's client started a watch", result.content)
        pids = (result.structured_content["worker"]["pid"], int((stage.folder / "plain").read_text()))
        return psutil.Process(pids[0]), psutil.Process(pids[1])


def main(stage: Stage) -> None:
    del stage.environment["T3POLL_URL"], stage.environment["T3POLL_TOKEN_FILE"]
    os.environ.update(stage.environment)
    codex = Codex()
    codex.program.unlink()
    as_npm_installs("codex", FAKE_CLI)

    consumer, plain = asyncio.run(watch_and_leave(stage, codex.id))
    until(lambda: not is_alive(plain), "the client's job to end a plain child")
    check(is_alive(consumer), "the client's exit ended the server's plain child, and not the consumer")

    behave("slow")
    stage.pull.apply(comment("first"))
    (resumed,) = until(calls, "the closed thread to be resumed")
    check("Comment by alice" in resumed["prompt"], "it resumed the closed thread through codex.cmd", resumed)
    for process in tree_of(consumer.pid):
        process.kill()
    go()
    until(
        lambda: stage.run("list")["watches"][0].get("lastTurn", {}).get("state") == "finished",
        "the turn to finish",
    )
    print("ok      the turn outlived the consumer and all that descended from it")

    with codex.open():
        stage.pull.apply(comment("second", by="bob"))
        (queued,) = until(lambda: calls()[1:], "the open thread's queue")
    is_whole = queued["argv"][0] == "queue" and "\n- Comment by bob" in queued["prompt"]
    check(is_whole, "a wake of several lines reached the open thread's queue", queued["argv"])


with Stage(Path(tempfile.mkdtemp())) as stage:
    main(stage)
