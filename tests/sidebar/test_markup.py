from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from t3poll.agents.adapter import diff_of, edit_in
from t3poll.sidebar import markup
from t3poll.sidebar.code import code_html, diff_html
from t3poll.sidebar.wake_markup import wake_html
from t3poll.sidebar.workspace import Workspace
from tests.sidebar.markup import elements, text_of

WAKE = """\
CI failed, 1 comment: https://github.com/acme/widgets/pull/12
Watch 3f2a9c1e. Head 9d1c04b. Branch "a\\"b" into "main". This watch has ended.

- CI failed: "CI / \\<b> https://evil.example", at step "Run tests".
  https://github.com/acme/widgets/actions/runs/81/job/82
- CI failed: "lint".
  https://ci.example.com/actions/runs/1
- Comment by alice.
  https://github.com/acme/widgets/pull/12#discussion_r93
Still blocks the merge: 1 check failed.

[t3poll] Merged: https://github.com/acme/widgets/pull/13
Watch 4f2a9c1e. Head 8d1c04b."""


def markdown(source):
    return markup.markdown(source, Workspace(Path.cwd()))


def linked(text):
    return markup.linked(text, Workspace(Path.cwd()))


def files_in(html):
    return [attributes["data-file"] for _, attributes in elements(html) if "data-file" in attributes]


@pytest.mark.parametrize("render", [markdown, linked])
@pytest.mark.parametrize(
    "source", ["<script>alert(1)</script>", "a <img src=x onerror=alert(1)>", "<!-- x -->"]
)
def test_raw_html_stays_text(render, source):
    assert not elements(render(source))
    assert "&lt;" in render(source)


@pytest.mark.parametrize(
    "target",
    [
        "javascript:alert(1)",
        "JaVa&#115;cript:x",
        "command:x",
        "vscode://x",
        "file:///x",
        "//host/x",
        "src/a.py",
    ],
)
def test_only_web_links_can_be_followed(target):
    html = markdown(f"[a]({target}) <{target}> ![b]({target})")
    assert not [attributes for _, attributes in elements(html) if "href" in attributes]


def test_link_cannot_hide_where_it_goes():
    html = markdown('[https://github.com](https://example.com/ "https://github.com")')
    assert elements(html) == [("a", {"href": "https://example.com/", "title": "https://example.com/"})]


def test_image_becomes_a_link():
    html = markdown("![<b>chart](https://example.com/a.png)")
    assert [tag for tag, _ in elements(html)] == ["a"]
    assert "[image: &lt;b&gt;chart]" in html


@pytest.mark.parametrize("render", [markdown, linked])
def test_bare_address_is_a_link_that_ends_where_the_address_does(render):
    html = render('(See https://example.com/?a=1&b=2.) https://example.com/"onclick="x')
    assert [attributes["href"] for _, attributes in elements(html)] == [
        "https://example.com/?a=1&b=2",
        "https://example.com/",
    ]


def test_table_is_aligned_without_a_style_attribute():
    assert ("td", {"class": "right"}) in elements(markdown("| a |\n|--:|\n| 1 |"))


def test_unfinished_code_block_is_already_coloured_code():
    html = markdown("```py\nreturn '<b>'")
    assert html.startswith('<pre><code><i class="keyword">return</i>') and text_of(html) == "return '<b>'\n"


@settings(max_examples=50, deadline=None)
@given(st.text("<>&'\"$(){}\\#/* \t\r\nab1"), st.sampled_from(["bash", "python", "html", "console", "nope"]))
def test_colour_changes_no_character_and_adds_only_its_own_tags(code, language):
    html = code_html(code, language)
    assert text_of(html) == code and {tag for tag, _ in elements(html)} <= {"i"}


def test_changed_line_cannot_pass_for_the_heading_of_a_diff():
    html = diff_html(diff_of("a.sql", "-- old <b>\n", "++ b.sql\n"), str)
    spans = [attributes["class"] for tag, attributes in elements(html) if tag == "span"]
    assert spans == ["file", "removed", "added"] and text_of(html) == "a.sql--- old <b>+++ b.sql"


@pytest.mark.parametrize(
    "given",
    [
        {"file_path": "a", "old_string": "x", "new_string": "y"},
        {"filePath": "a", "oldString": "x", "newString": "y"},
        {"path": "a", "old_str": "x", "new_str": "y"},
    ],
)
def test_each_clis_edit_is_a_diff(given):
    assert text_of(diff_html(edit_in(given), str)) == "a-x+y"


def test_only_the_workspaces_own_files_are_links(tmp_path):
    Path("my src").mkdir()
    for path in ("a.py", "my src/b.py", tmp_path / "outside.py"):
        Path(path).touch()
    html = markdown(
        f"See a.py:3, `my src/b.py` and [it](my%20src/b.py#L2). Not `../outside.py`, "
        f"`{tmp_path}/outside.py`, missing.py or `my src`."
    )
    assert files_in(html) == ["a.py:3", "my src/b.py", "my src/b.py#L2"]


def test_wake_is_short_rows_with_named_links():
    html = wake_html(WAKE)
    assert [text_of(row) for row in html.split("</div>")[:-1]] == [
        "CI failed, 1 comment acme/widgets#12",
        "This watch has ended.",
        'CI failed: "CI / <b> https://evil.example", at step "Run tests". Log',
        'CI failed: "lint". ci.example.com',
        "Comment by alice. Read",
        "Still blocks the merge: 1 check failed.",
        "Merged acme/widgets#13",
    ]
    assert len([tag for tag, _ in elements(html) if tag == "a"]) == 5


def test_characters_that_reorder_text_are_dropped():
    assert markdown("a\u202eb&#x202e;c") == "<p>abc</p>\n"
