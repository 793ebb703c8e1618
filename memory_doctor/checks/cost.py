"""What an agent's prompt costs at every start, and the text that it has twice."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from memory_doctor.core.code import declare
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.files.disk import Disk
from memory_doctor.markdown import parse
from memory_doctor.notes.tree import Note, note_bytes
from memory_doctor.patterns import lazy_pattern
from memory_doctor.text import counted

HEAVY = declare(
    "load.heavy",
    "warn",
    "More than `max_tokens` load at every start. Each conversation pays for them, and a model follows a long "
    "prompt less closely.",
    "Move what matters only for some work into a skill, a rule for certain paths or a subfolder's own file. "
    "`memory-doctor context` lists all the parts. Or raise `max_tokens`.",
)
REPEATED = declare(
    "load.repeated",
    "info",
    "The same text reaches the prompt from two files. It costs twice, and the copies drift apart.",
    "Keep the text in one of the two files.",
)

# Near enough for English and for code. Other scripts take more bytes for a character, and more tokens.
_BYTES_PER_TOKEN = 4
_LARGEST_NAMED = 3
_SHORTEST_SENTENCE = 32
_SENTENCE_END = lazy_pattern(r"(?<=[.!?])\s+|(?<=[。！？])")
_MARKUP = lazy_pattern(r"^[\s>]*(?:[-*+]|\d+[.)])?\s*|[*_`]+")
_NO_PROSE = re.compile(rb"\s*(?:#|\||<|@|\[[^\]]*\]:|(?:[-*+] )?\[[^\]]*\]\([^)]*\)\s*$)")


def tokens_of(disk: Disk, source: Source) -> int:
    """An estimate of what a source adds to the prompt when it loads. For a skill, that is its listing."""
    size = source.listing.size if source.listing else 0
    if (
        source.note
        and (source.fate in ("loaded", "cut") or source.reason == "subfolder")
        and not source.listing
    ):
        size = _loaded_bytes(disk, source, source.note)
    return -(-size // _BYTES_PER_TOKEN)


def tokens_at_the_start(disk: Disk, source: Source) -> int:
    return 0 if source.folder else tokens_of(disk, source)


def check_weight(ctx: CheckContext, sources: Sequence[Source], most: int) -> Iterator[Problem]:
    """Report the start folder, or else each subfolder whose own files pass the limit for a start there."""
    costs: dict[Path | None, list[tuple[int, Source]]] = {None: []}
    for source in sources:
        if tokens := tokens_of(ctx.disk, source):
            costs.setdefault(source.folder, []).append((tokens, source))
    for folder, own in costs.items():
        above = (
            [each for parent in (None, *folder.parents) for each in costs.get(parent, ())] if folder else []
        )
        # What is too heavy already is reported above, or by the agent that it is borrowed from.
        before = sum(tokens for tokens, source in (above if folder else own) if folder or source.borrowed)
        if before <= most < sum(tokens for tokens, _ in (*above, *own)):
            yield _heavy(ctx, [*above, *own], own, folder, most)


def check_repeats(ctx: CheckContext, sources: Sequence[Source]) -> Iterator[Problem]:
    """Report each file that repeats sentences of one which is in the prompt whenever it is."""
    disk = ctx.disk
    loading = [each for each in sources if each.note and each.note.facts and _comes_unasked(each)]
    if len(loading) < 2 or all(each.borrowed for each in loading):
        return
    # By subfolder, the source that first has each sentence.
    first: dict[Path | None, dict[str, Source]] = {}
    for source in sorted(loading, key=lambda each: (each.folder is not None, each.reason == "path rule")):
        folders = dict.fromkeys([None, *(source.folder.parents if source.folder else ()), source.folder])
        earlier, own = [first[each] for each in folders if each in first], _sentences(disk, source)
        shared = [(line, known[text]) for known in earlier for text, line in own.items() if text in known]
        if shared := [each for each in shared if not (each[1].borrowed and source.borrowed)]:
            yield _repeated(ctx, source, shared)
        if source.reason != "path rule":
            first[source.folder] = dict.fromkeys(own, source) | first.get(source.folder, {})


def _loaded_bytes(disk: Disk, source: Source, note: Note) -> int:
    """A run of white space counts as one byte, since it is about one token."""

    def measure() -> int:
        lines = enumerate(note_bytes(disk, note).split(b"\n"), 1)
        return sum(len(b" ".join(line.split())) + 1 for number, line in lines if number not in absent)

    absent, size = frozenset(source.absent_lines()), note.stat.size
    with suppress(OSError):
        size = disk.derive((_loaded_bytes, note.path, absent), [note.path], measure)
    # The line at a cut can be most of the file.
    load = source.load
    return max(size, load.loaded) if load and load.lost_lines and load.unit != "lines" else size


def _heavy(
    ctx: CheckContext,
    every: list[tuple[int, Source]],
    own: list[tuple[int, Source]],
    folder: Path | None,
    most: int,
) -> Problem:
    parts = [(tokens, _name(ctx, source)) for tokens, source in every if not source.listing]
    parts += (
        [(listed, "the listing of skills")] if (listed := sum(n for n, each in every if each.listing)) else []
    )
    largest = ", ".join(
        f"{name} ({tokens:,})" for tokens, name in sorted(parts, reverse=True)[:_LARGEST_NAMED]
    )
    where = f" in {ctx.project.name_of(folder)}" if folder and ctx.project else ""
    total = sum(tokens for tokens, _ in every)
    message = (
        f"About {total:,} tokens load at every start{where}, against a limit of {most:,} "
        f"(max_tokens). The largest: {largest}."
    )
    heaviest = max((each for each in own if not each[1].borrowed), key=lambda each: each[0])
    return Problem(HEAVY, message, heaviest[1].path)


def _comes_unasked(source: Source) -> bool:
    return source.fate in ("loaded", "cut") or (
        source.reason in ("subfolder", "path rule") and not source.listing
    )


def _sentences(disk: Disk, source: Source) -> dict[str, int]:
    """The sentences of a source's prose that reach the prompt, without markup, each with its line."""
    note, absent = source.note, source.absent_lines()
    assert note
    try:
        found = disk.derive(
            (_sentences, note.path, note.inline), [note.path], lambda: _split(note_bytes(disk, note))
        )
    except OSError:
        return {}
    return {text: line for text, line in found.items() if line not in absent} if absent else found


def _split(data: bytes) -> dict[str, int]:
    found: dict[str, int] = {}
    is_code = False
    start = parse.front_matter_lines(data)
    for number, line in enumerate(data.removeprefix(b"\xef\xbb\xbf").split(b"\n")[start:], start + 1):
        if line.lstrip().startswith((b"```", b"~~~")):
            is_code = not is_code
        elif len(line) >= _SHORTEST_SENTENCE and not is_code and not _NO_PROSE.match(line):
            for sentence in _SENTENCE_END.split(_MARKUP.sub("", line.decode(errors="replace")).lower()):
                if len((text := " ".join(sentence.split()).rstrip(".")).encode()) >= _SHORTEST_SENTENCE:
                    found.setdefault(text, number)
    return found


def _repeated(ctx: CheckContext, source: Source, shared: list[tuple[int, Source]]) -> Problem:
    line, other = min(shared, key=lambda each: each[0])
    number = sum(each is other for _, each in shared)
    if source.borrowed:
        source, other, line = other, source, 0
    these = counted(number, "sentence here reaches", "sentences here reach")
    message = f"{these} the prompt from {_name(ctx, other)} too."
    return Problem(REPEATED, message, source.path, line or None)


def _name(ctx: CheckContext, source: Source) -> str:
    if ctx.project and Path(source.path).is_relative_to(ctx.project.root):
        return ctx.project.name_of(Path(source.path))
    return ("the user's " if source.borrowed else "") + os.path.basename(source.path)
