import asyncio
import json

from mcp import Client, StdioServerParameters

from tests.waiting import until
from tests.world import comment


def in_session(stage, conversation):
    server = StdioServerParameters(
        command=stage.command[0], args=["mcp"], env=stage.environment, cwd=stage.folder
    )

    async def session():
        async with Client(server) as client:
            return await conversation(client)

    return asyncio.run(session())


def test_tools_serve_an_agent_and_errors_reach_it_as_text(stage):
    async def conversation(client):
        tools = await client.list_tools()
        assert [tool.name for tool in tools.tools if tool.annotations.read_only_hint] == ["status"]
        assert len(tools.model_dump_json(by_alias=True, exclude_none=True)) < 4000
        target = {"pr": stage.pull.url, "threadId": stage.thread}
        for tool, arguments, says in (
            ("watch", {"pr": stage.pull.url}, stage.thread),
            ("watch", target | {"intervalSeconds": 0}, "1 to 3600"),
            ("watch", target | {"mute": 3}, "list of strings"),
            ("stop", {}, "Give `id`"),
            ("poll", {}, "no tool"),
        ):
            refused = await client.call_tool(tool, arguments)
            assert refused.is_error
            assert says in refused.content[0].text

        options = {"intervalSeconds": "1", "for": "2h", "remind": None, "mute": "approved", "unknown": 1}
        watch = await client.call_tool("watch", target | options | {"muteAuthors": ["bob"], "anyone": True})
        result = watch.structured_content
        assert json.loads(watch.content[0].text) == result
        assert (result["mute"], result["muteAuthors"], result["anyone"]) == (["approved"], ["bob"], True)
        assert (await client.call_tool("status", {"pr": stage.pull.url})).structured_content["ci"] == "none"
        listed = (await client.call_tool("list", {"threads": True})).structured_content
        assert (listed["watches"][0]["id"], listed["threads"][0]["id"]) == (result["id"], stage.thread)

    in_session(stage, conversation)
    stage.pull.apply(comment("c"))
    assert "alice" in stage.messages(1)[0]


def test_open_server_restarts_a_missing_consumer(stage):
    watch = stage.watch()
    stage.kill_consumer()

    async def conversation(client):
        await asyncio.to_thread(until, stage.consumers)
        return (await client.call_tool("stop", {"id": watch["id"]})).structured_content

    assert in_session(stage, conversation)["status"] == "stopped"
