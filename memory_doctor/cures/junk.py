"""Removes chat-template tokens, raw tool calls, entries that were never recalled, and invisible text."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from memory_doctor.checks.content import INVISIBLE, JUNK
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange
from memory_doctor.cures.rules import cure_for
from memory_doctor.notes.facts import invisible_spans
from memory_doctor.notes.junk import JunkSpan, junk_spans
from memory_doctor.offsets import without

# Stands where junk was cut out, until its line is tidied. Valid UTF-8 never holds this byte.
_CUT = b"\xff"
_CUTS = re.compile(rb"\xff(?:[ \t]*\xff)*([ \t]*)")
_ONLY_MARKS = re.compile(rb"[\s\xff>*+-]*(?:(?i:assistant|user):[\s\xff]*)?")
# The speaker's name, which a template puts after the token that opens a turn.
_SPEAKER = re.compile(rb"(?:system|user|assistant|model|tool|analysis|commentary|final)(?=<|\r?\n|\Z)")
_OPENS_TURN = re.compile(rb"start|channel|<\|turn")
_CLOSING_TAG = re.compile(rb"[<\[]/[\w:]+[>\]]\Z")
_JSON_START = re.compile(rb"[>\]]\s*((?:\[\s*)?\{)\Z")
_REST_OF_LINE = re.compile(rb"[^\r\n]*")
_LONGEST_ARGUMENTS = 65_536


@cure_for(JUNK, applies=lambda problem: problem.key != "unrecalled")
def remove_leaks(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    return Cure(
        "review",
        "A model that reads template tokens and raw tool calls writes more of them, so they are removed.",
        (_cleaned(ctx, problems[0], unrecalled=False),),
    )


@cure_for(JUNK, applies=lambda problem: problem.key == "unrecalled")
def remove_unrecalled(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    return Cure(
        "review",
        "These entries were promoted though no search had recalled them, and take up room in every prompt.",
        (_cleaned(ctx, problems[0], unrecalled=True),),
        afterwards="The notes that the entries were promoted from are unchanged.",
    )


def _cleaned(ctx: CureContext, problem: Problem, unrecalled: bool) -> FileChange:
    document = ctx.document(str(problem.path))
    bom = document.bom.encode()
    data = document.data.removeprefix(bom)
    spans = [span for span in junk_spans(data) if (span.kind == "unrecalled") == unrecalled]
    marked = without(data, ((span.start, _end_of(data, span)) for span in spans), _CUT)
    after = b"".join(map(_tidied, re.findall(rb"[^\n]*\n|[^\n]+", marked)))
    if not data.endswith(b"\n"):
        after = after.removesuffix(b"\n").removesuffix(b"\r")
    return FileChange(document.path, document.data, bom + after)


def _end_of(data: bytes, span: JunkSpan) -> int:
    """Where the junk ends, with the speaker of a turn and the arguments of a call that was never closed."""
    text = data[span.start : span.end]
    if span.kind == "template token":
        speaker = _SPEAKER.match(data, span.end) if _OPENS_TURN.search(text) else None
        return speaker.end() if speaker else span.end
    if span.kind == "unrecalled" or _CLOSING_TAG.search(text):
        return span.end
    if opening := _JSON_START.search(text):
        start = span.start + opening.start(1)
        arguments = data[start : start + _LONGEST_ARGUMENTS].decode(errors="ignore")
        with suppress(ValueError, RecursionError):
            return start + len(arguments[: json.JSONDecoder().raw_decode(arguments)[1]].encode())
    rest = _REST_OF_LINE.match(data, span.end)
    return rest.end() if rest else span.end


def _tidied(line: bytes) -> bytes:
    """A line without its cuts, or nothing if it held only junk. The words beside a cut stay apart."""
    if _CUT not in line:
        return line
    if _ONLY_MARKS.fullmatch(line):
        return b""
    text = line.rstrip(b"\r\n")
    return _CUTS.sub(_spacing, text).rstrip(b" \t") + line[len(text) :]


def _spacing(cut: re.Match[bytes]) -> bytes:
    before, after = cut.string[max(0, cut.start() - 1) : cut.start()], cut.string[cut.end() : cut.end() + 1]
    return b" " if before.strip() and (cut[1] or after not in b".,;:!?)") else b""


@cure_for(INVISIBLE)
def remove_invisible_text(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    document = ctx.document(str(problems[0].path))
    after = without(document.data, (span[:2] for span in invisible_spans(document.data)))
    return Cure(
        "review",
        "Bidi overrides and tag characters hide text from a person but not from the model, so they go.",
        (FileChange(document.path, document.data, after),),
        afterwards="If you did not write them, find out where that text came from.",
    )
