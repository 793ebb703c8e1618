"""Finds the `@path` imports in an instruction file, and the text that only looks like one."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Literal

from memory_doctor.hosts.claude_code.body import Body, comments, events
from memory_doctor.instructions.rules import Mention
from memory_doctor.patterns import lazy_pattern

# The host imports a file with one of these suffixes, or with none.
_TEXT_SUFFIXES = """
    adoc asciidoc astro bash bat c cc cfg cjs clj cljc cljs cmake cmd conf config cpp cs css csv cts cxx dart
    diff edn ejs elm env erb erl ex exs f f90 f95 fish for go gql gradle graphql h hbs hpp hrl hs htm html hxx
    ini jade java js json jsx kt kts latex less lhs lock log lua make makefile md mjs ml mli mts org patch php
    pl pm properties proto ps1 pug py pyi pyw r rake rb rs rst sass sbt scala scss sh sql svelte swift tex
    text toml ts tsx txt vue xml yaml yml zsh
"""
_IMPORTABLE = frozenset(["", *_TEXT_SUFFIXES.split()])
# The host forgives these after a name that ends in .md, and after no other.
_CLOSING_PUNCTUATION = ".,:;!?)]}"
_INLINE_TAGS = ("Emphasis", "Strong", "Link", "Image")
_LONGEST_REST = 200
_SIGN = lazy_pattern(rb"(?<![A-Za-z0-9\\@])@[^\s@]")
_MENTION = lazy_pattern(r"(?<![A-Za-z0-9\\@])@((?:\\ |[^\s\\]){1,1000})")
_PATH_START = lazy_pattern(r"[A-Za-z0-9._-]|~/|/.")


def is_importable(path: PurePath) -> bool:
    return path.suffix[1:].lower() in _IMPORTABLE and not path.name.endswith(".")


def spellings(target: str) -> list[str]:
    bare = target.rstrip(_CLOSING_PUNCTUATION)
    return [target, bare] if bare.lower().endswith(".md") else [target]


def mentions(body: Body) -> Iterator[Mention]:
    """Each `@word` that could be meant as an import, in the host's order. A `#fragment` is left off."""
    if not _SIGN.search(body.data):
        return
    for spans, raw in _paragraphs(body.data):
        line = body.line_at(spans[0][0])
        origin = spans[0][0]
        prose: list[Mention] = []
        for start, end in spans:
            line, origin = line + body.data.count(b"\n", origin, start), start
            prose += _within(body.data, start, end, line)
        if raw:
            # In a list item the host searches the source text too, with its code spans and comments.
            first = body.line_at(spans[0][0])
            found = _within(body.data, *raw, first)
            yield from (each._replace(form="code") for each in found if each.form == "prose")
        yield from prose


def _within(data: bytes, start: int, end: int, line: int) -> Iterator[Mention]:
    if data.find(b"@", start, end) < 0:
        return
    is_escaped = data.startswith(b"\\@", max(0, start - 1))
    for offset, text in enumerate(data[start + is_escaped : end].decode().split("\n")):
        for match in _MENTION.finditer(text):
            target = match[1].partition("#")[0].replace("\\ ", " ")
            before = text[max(0, match.start() - 1) : match.start()].strip().strip("\ufeff")
            if target:
                is_import = not before and _PATH_START.match(target)
                form: Literal["prose", "lookalike"] = "prose" if is_import else "lookalike"
                yield Mention(target, line + offset, form, text[match.end() : match.end() + _LONGEST_REST])


def _paragraphs(data: bytes) -> Iterator[tuple[list[tuple[int, int]], tuple[int, int] | None]]:
    """For each block of text, its runs of plain text, and its whole extent if it is a list item's."""
    blocks: list[str] = []
    runs: list[tuple[int, int]] = []
    extent: tuple[int, int] | None = None
    for kind, tag, start, end in events(data):
        if kind in ("Start", "End") and tag not in _INLINE_TAGS:
            if extent:
                in_item = blocks[-1:] == ["Item"] or blocks[-2:] == ["Item", "Paragraph"]
                yield [(extent[0], extent[0]), *runs], extent if in_item else None
            runs, extent = [], None
            blocks = [*blocks[-200:], tag] if kind == "Start" else blocks[:-1]
            if kind == "Start" and tag == "HtmlBlock" and data[start:end].lstrip().startswith(b"<!--"):
                edges = [edge for span in comments(data, start, end) for edge in span]
                if edges:
                    yield list(zip(edges[1::2], [*edges[2::2], end], strict=True)), None
        elif kind != "Rule" and blocks[-1:] not in (["CodeBlock"], ["HtmlBlock"]):
            extent = (extent[0], max(extent[1], end)) if extent else (start, end)
            if kind == "Text":
                runs.append((runs.pop()[0] if runs and runs[-1][1] == start else start, end))
