"""The docs' links lead somewhere, and their commands are commands. test_descriptions.py has the generated pages."""

import re
import shlex
from functools import cache

import pytest
from markdown_it import MarkdownIt

from gateway.cli.running import command_first
from tools.command_page import root_command
from tools.generate import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
# From the program's name, where a command can start, to where the shell or a quoting message would end it.
COMMAND = re.compile(r"(?:^|\$ |\$\(|`|[:;] |-- |gateway )\s*memory-doctor(?![\w.@:/-])([^#|>&;)`\n]*)", re.M)


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def inline(page):
    return [child for token in tokens(page) for child in token.children or ()]


def anchors(page):
    """As GitHub makes them of the headings."""
    parsed = tokens(page)
    headings = [parsed[at + 1].content for at, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def resolves(page, target):
    name, _, anchor = target.partition("#")
    path = (page.parent / name).resolve() if name else page
    return path.exists() and (not anchor or anchor in anchors(path))


def commands(page):
    """The arguments of each `memory-doctor` in a block or a span of code."""
    code = [each.content for each in (*tokens(page), *inline(page)) if each.type in ("fence", "code_inline")]
    return [found for text in code for found in COMMAND.findall(text.replace("\\\n", ""))]


def parses(root, arguments):
    """Whether the command exists and takes these flags and this many arguments. Values may be placeholders."""
    command, words = root, command_first(shlex.split(arguments))
    while words and words[0] in getattr(command, "commands", ()):
        command = command.commands[words.pop(0)]
    context = command.context_class(command)
    try:
        given, left_over, _ = command.make_parser(context).parse_args(words)
    except Exception:  # Typer keeps its parser's errors private
        return False
    return not left_over and not any(each.hidden and each.name in given for each in command.params)


def test_every_relative_link_and_anchor_resolves():
    targets = [
        (page, token.attrs.get("href") or token.attrs["src"])
        for page in PAGES
        for token in inline(page)
        if token.type in ("link_open", "image")
    ]
    relative = [(page, target) for page, target in targets if "://" not in target]
    assert len(relative) > 200
    assert [f"{page.name}: {target}" for page, target in relative if not resolves(page, target)] == []


def test_every_command_parses():
    written = [page for page in PAGES if page.name != "codes.md"]  # its advice names flags without values
    root, found = root_command(), [(page, each) for page in written for each in commands(page)]
    assert len(found) > 100
    assert [f"{page.name}:{each}" for page, each in found if not parses(root, each)] == []


@pytest.mark.parametrize("wrong", ["mend", "fix --force", "token make", "undo a b", "fix --url URL"])
def test_a_wrong_command_would_be_noticed(wrong):
    assert not parses(root_command(), wrong)
