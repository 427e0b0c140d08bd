import psutil

from tests.sidebar.window import calls


def titles(window):
    return {chat["title"]: chat["id"] for chat in window.request("list-chats", "chats")["chats"]}


def test_chat_that_is_left_mid_turn_is_kept_and_its_session_goes_on(window, open_window):
    window.start_slow_turn()
    assert window.state["leaving"] == "Leaving this chat stops its turn."
    window.request("new", "rows")
    assert not psutil.pid_exists(calls()[0]["pid"])
    window.turn("second")
    assert calls()[1]["resume"] is None
    window.request("open-chat", "rows", id=titles(window)["slow"])
    window.close()

    reloaded = open_window()
    assert reloaded.kinds() == ["user", "reasoning", "tool", "note"]
    assert list(titles(reloaded)) == ["second"]
    reloaded.turn("again")
    assert calls()[2]["resume"] == f"s{calls()[0]['pid']}"


def test_empty_chats_are_not_kept_and_a_deleted_one_is_gone(window, home):
    window.turn("first")
    for _ in range(3):
        window.send("new")
    (first,) = titles(window).values()
    window.send("delete-chat", id=first)
    assert "has been deleted" in window.request("open-chat", "notice", id=first)["text"]
    assert [path.read_bytes() for path in home.glob("sidebar/*/*.jsonl")] == [b""]
    assert "not a chat's id" in window.request("delete-chat", "notice", id="../x")["text"]


def test_draft_outlasts_a_reload_and_what_was_sent_does_not(window, open_window):
    window.send("draft", text="first\nand mo")
    window.send("ask", text="first\n")
    window.close()
    assert open_window().last("draft")["text"] == "and mo"
