"""Finds the lines of a note that a model or a host left there by accident."""

import codecs
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memory_doctor.markdown import parse
from memory_doctor.patterns import lazy_pattern

Kind = Literal["template token", "tool call", "unrecalled"]

_BARRED_NAMES = (
    "im_(?:start|end|sep|user|assistant|system|middle)|endoftext|endofprompt"  # ChatML, Qwen, Kimi
    "|(?:begin|end)_of_text|(?:start|end)_header_id|header_(?:start|end)|eo[tm](?:_id)?|python_tag"  # Llama
    "|system|user|assistant|observation|end|(?:begin|end)_of_box"  # Phi, GLM
    "|start|channel|message|constrain|call|return"  # Harmony
    "|tool_calls?_(?:section_|argument_)?(?:begin|start|end)|(?:start|end)_of_role"  # Kimi, Granite
    "|(?:START_OF_TURN|END_OF_TURN|USER|CHATBOT|SYSTEM)_TOKEN"  # Command
)
_TOKEN = lazy_pattern(
    (
        rf"<\|(?:{_BARRED_NAMES})\|>"
        r"|</?\uff5c[^\s<>]{1,60}>"  # DeepSeek, whose bars are full-width
        r"|<(?:start|end)_of_turn>|<\|(?:turn|channel|tool_call)>|<(?:turn|channel|tool_call)\|>"  # Gemma
        r"|\[/?INST\]|<</?SYS>>|\[TOOL_CALLS\]|\[/?(?:TOOL_RESULTS|AVAILABLE_TOOLS)\]"  # Llama 2, Mistral
        r"|\[e~\[|\]~b\]"  # MiniMax
    )
    .replace(r"\uff5c", "\uff5c")
    .encode()
)
_CALL_TAG = lazy_pattern(
    rb"[<\[](?P<closes>/?)(?:[a-z]{1,12}:)?"
    rb"(?P<name>tool_(?:calls?|use|response|result)|function_(?:calls?|results?)|TOOL_(?:CALL|RESULT)"
    rb"|(?:invoke|function)(?=>|=| name=))(?P<named>(?:=| name=)[^<>\n]{1,100})?[>\]]"
)
# How each of the tokens and tags above that have angle brackets begins.
_ANGLED = lazy_pattern(
    rb"<(?:[|<]|/?\xef\xbd\x9c|(?:[a-z]{1,12}:)?(?:tool_|function|invoke)|(?:start|end)_of_|turn|channel)"
)
# What follows an opening tag in a real call, as opposed to a sentence that names the tag.
_ARGUMENTS = lazy_pattern(
    rb"\s{0,40}(?:\[?\s{0,40}\{|<(?:[a-z]{1,12}:)?(?:function|invoke|param|name|tool_name|result)"
    rb"|[\w.-]{1,60}(?:\s{0,40}<arg_key>|[({]))"
)
# OpenClaw's dreaming writes a marker line, and then the entry with its figures.
_UNRECALLED = lazy_pattern(rb" \[score=[\d.]{1,8} (?:signals=\d{1,9} )?recalls=0 avg=[\d.]{1,8} source=")
_PROMOTION_MARKER = lazy_pattern(rb"<!-- ?[a-z]{1,20}-memory-promotion:[^<>]*-->\s*\Z")


class Junk(NamedTuple):
    """One kind of junk on a run of lines, which are counted from 1 at each line feed."""

    first: int
    last: int
    kind: Kind


class JunkSpan(NamedTuple):
    """One piece of junk as byte offsets. An `unrecalled` entry is whole lines, without the last line feed."""

    start: int
    end: int
    kind: Kind


def junk_lines(data: bytes) -> list[Junk]:
    """The junk outside code and comments, in order. Ranges of different kinds can overlap.

    A line with a token may hold real text too. An `unrecalled` entry is junk only in MEMORY.md.
    """
    if not _may_hold_junk(data):
        return []
    data = data.decode(errors="replace").encode()
    starts, ends = parse.Lines(data), parse.Lines(data)
    return sorted({Junk(starts.at(start), ends.at(end - 1), kind) for start, end, kind in junk_spans(data)})


def junk_spans(data: bytes) -> list[JunkSpan]:
    """Where exactly the junk stands in valid UTF-8, by kind and then in order."""
    tokens, tags, scraps = (list(pattern.finditer(data)) for pattern in (_TOKEN, _CALL_TAG, _UNRECALLED))
    if not (tokens or tags or scraps):
        return []
    code = parse.literals(data)
    tokens, tags, scraps = ([m for m in found if m.start() not in code] for found in (tokens, tags, scraps))
    return [*_tokens(tokens), *_tool_calls(data, tags), *_unrecalled(data, scraps)]


def _may_hold_junk(data: bytes) -> bool:
    """Whether a text has any sign of junk, as a quick test before the real search.

    A single byte is searched for many times faster than a word, so each word waits for its rarest.
    """
    return (
        (ord("<") in data and _ANGLED.search(data) is not None)
        or (ord("~") in data and (b"[e~[" in data or b"]~b]" in data))
        or (ord("=") in data and b"recalls=0" in data)
        or (ord("I") in data and b"INST]" in data)
        or (ord("L") in data and (b"TOOL_" in data or b"_TOOLS]" in data))
    )


def _tokens(tokens: list[re.Match[bytes]]) -> Iterator[JunkSpan]:
    # With no closing token, [INST] is more likely a label of the writer's own.
    is_closed = any(token[0] == b"[/INST]" for token in tokens)
    for token in tokens:
        if is_closed or token[0] != b"[INST]":
            yield JunkSpan(*token.span(), "template token")


def _tool_calls(data: bytes, tags: list[re.Match[bytes]]) -> list[JunkSpan]:
    """Each outermost call. One that is never closed ends where its arguments begin."""
    calls: list[JunkSpan] = []
    unclosed: dict[bytes, int] = {}
    for tag in tags:
        if tag["closes"]:
            position = unclosed.pop(tag["name"], None)
            if position is not None:
                calls[position:] = [calls[position]._replace(end=tag.end())]
                unclosed = {name: at for name, at in unclosed.items() if at < position}
        elif arguments := _ARGUMENTS.match(data, tag.end()):
            unclosed[tag["name"]] = len(calls)
            calls.append(JunkSpan(tag.start(), arguments.end(), "tool call"))
    return calls


def _unrecalled(data: bytes, figures: list[re.Match[bytes]]) -> Iterator[JunkSpan]:
    first, end = len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8), 0
    for each in figures:
        if each.start() < end:
            continue
        start = data.rfind(b"\n", 0, each.start()) + 1 or first
        end = found if (found := data.find(b"\n", each.end())) >= 0 else len(data)
        if data.startswith(b"- ", start):
            above = data.rfind(b"\n", 0, max(0, start - 1)) + 1 or first
            yield JunkSpan(above if _PROMOTION_MARKER.match(data, above, start) else start, end, "unrecalled")
