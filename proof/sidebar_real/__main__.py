"""The built VSIX in code-server, with a real agent CLI on the scripted model: python -m proof.sidebar_real"""

from playwright.sync_api import sync_playwright

from proof import agents_stage
from proof.sandbox import enter, options
from proof.sidebar_real import chatting, configuring, editor, failing, keeping, load, waking, working
from proof.sidebar_real.story import SCREENSHOTS, Story

PROVIDERS = ("claude", "codex")
# One story: each scene begins where the last has ended.
SCENES = (
    chatting.missing_t3poll,
    chatting.first_turn,
    working.edit_and_test,
    waking.first_wake,
    working.stop_at_a_card,
    working.files_and_selection,
    working.denial,
    chatting.follow_up,
    chatting.hostile_output,
    waking.wake_out_of_sight,
    waking.denied_wake,
    waking.needy_watch,
    waking.other_pull_requests,
    configuring.changed_setting,
    waking.wake_waits_for_turn,
    waking.wake_outlives_window,
    waking.stopping,
    keeping.drafts,
    keeping.double_click,
    keeping.earlier_chats,
    configuring.unfinished_fields,
    configuring.mended_settings,
    failing.failures,
    failing.output_channel,
    load.long_chat,
    chatting.nothing_strayed,
)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--provider", choices=PROVIDERS, default="claude")
    given = parser.parse_args()
    code_server, program = editor.install_code_server(), agents_stage.install(given.provider)
    sandbox = enter(given.t3poll, tools=("node", "bash", "ps", "rm", *editor.TOOLS))
    story = Story(sandbox, code_server, given.provider, program)
    story.install()
    story.lay_traps()
    with sync_playwright() as playwright:
        story.editor.start(playwright)
        try:
            for scene in SCENES:
                scene(story)
        except BaseException:
            print(story.stage.watch_of(story.pull))
            raise
        finally:
            story.editor.page.screenshot(path=SCREENSHOTS / "last.png")
            print(f"Screenshots are in {SCREENSHOTS}")


if __name__ == "__main__":
    main()
