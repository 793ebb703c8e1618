"""What is a heading, a fence, a list item, frontmatter and a section, and that all who ask get one answer."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_doctor.cures.repeats import without_repeats
from memory_doctor.markdown.blocks import blocks_of
from memory_doctor.markdown.lines import fence_of, heading_level, item_marker
from memory_doctor.markdown.outline import Outline, title_of
from memory_doctor.search.words import Words

SAVED_AS = [str, lambda text: text.replace("\n", "\r\n"), lambda text: f"\ufeff{text}"]
LONG = "The staging database listens on port 6543, behind the pooler, and is restored every night. " * 2


@pytest.mark.parametrize("save", SAVED_AS)
@pytest.mark.parametrize(
    ("text", "headings"),
    [
        ("# One\ntext\n   ### Three ###\n", [(0, 1, "One"), (2, 3, "Three")]),
        ("One\n===\n\nTwo\n-\n", [(0, 1, "One"), (3, 2, "Two")]),
        ("# Notes on C#\n", [(0, 1, "Notes on C#")]),
        ("#1 seller\n===\n", [(0, 1, "#1 seller")]),
        ("#hashtag\n####### seven\n\n    # code\n", []),
        ("```sh\n# a comment\n```\n~~~\n# never closed\n", []),
        ("<!--\n# hidden\n-->\n> # quoted\n\n- # in an item\n", []),
        ("---\n# a comment\nname: a\n---\n## Two\n", [(4, 2, "Two")]),
        ("Text\n\n---\nname: a\ntype: user\n---\n", []),
        ("- a fact\n---\n", []),
    ],
)
def test_the_outline_the_blocks_and_the_title_have_the_same_headings(text, headings, save):
    lines = save(text).split("\n")
    assert [(at, each.level, each.title) for at, each in Outline(lines).headings.items()] == headings
    blocks = [(block.lines[0], block.level) for block in blocks_of(lines) if block.kind == "heading"]
    assert blocks == [(lines[at], level) for at, level, _ in headings]
    assert title_of(save(text)) == (headings[0][2] if headings else "")


@given(
    st.sampled_from(["", " ", "   "]),
    st.sampled_from(["#", "######", "#######", "``", "```", "~~~~", "-", "+", "*", "1.", "2024)", "1", "a"]),
    st.sampled_from(["", " ", "\t", "a", " a", "\ta", " a`", "\r", "\u00a0a"]),
)
def test_a_line_by_itself_is_what_the_parser_takes_it_for(indent, mark, rest):
    line = indent + mark + rest
    ((tag, _),) = Outline([line]).blocks
    assert heading_level(line) == (int(tag[1]) if tag[0] == "H" else 0)
    assert (bool(fence_of(line)), bool(item_marker(line))) == (tag == "CodeBlock", tag == "Item")


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("a\n\n## A\n\n## B\nb", "a\n\n## B\nb"),
        ("a\n## A\n\nB\n---\nb", "a\n\nB\n---\nb"),
        ("a\n\n## A\n\n### B\n\n---\n\n## C\n", "a"),
        ("## A\n```\n## B\n```", "## A\n```\n## B\n```"),
        ("## A\n#hashtag", "## A\n#hashtag"),
        ("# A\n\nThe port is 6543.\n---", "# A\n\nThe port is 6543.\n---"),
    ],
)
def test_an_empty_section_goes_and_no_text_with_it(text, left):
    outline = Outline(text.split("\n"))
    assert "\n".join(outline.without_empty_sections(outline.headings)) == left


@pytest.mark.parametrize("save", SAVED_AS)
@pytest.mark.parametrize("between", ["Production\n==========\n", "_For production:_\n\n"])
def test_a_repeat_under_another_heading_or_label_stays(between, save):
    data = save(f"# Staging\n\n{LONG}\n\n{between}First this.\n\n{LONG}\n").encode()
    assert without_repeats(data) == data


@pytest.mark.parametrize(
    ("between", "is_joined"),
    [("#hashtag", True), ("## Heading", False), ("~~~", False), ("===", False), ("***", False)],
)
def test_words_are_not_matched_across_blocks(between, is_joined):
    assert list(Words("blue heron").passages(f"blue\n{between}\nheron")) == [(1, 3)] * is_joined


def test_a_text_that_is_too_dense_has_no_headings():
    assert Outline.unless_dense(["# A"] * 200_000).headings == {}
