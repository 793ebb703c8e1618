"""Prints patches and files: coloured and harmless on a terminal, byte for byte anywhere else."""

import sys
from collections.abc import Iterable, Iterator, Sequence

from gateway.cli.output import styled
from gateway.cli.pager import page, write_bytes
from memory_doctor.report.patch import PatchLine
from memory_doctor.secrets.known import KnownSecrets
from memory_doctor.secrets.replace import masked_file
from memory_doctor.text import printable_line, spelled_out, utf_16_codec

_COLOURS = {"hunk": "cyan", "removed": "red", "added": "green"}


def print_patches(patches: Iterable[Sequence[PatchLine]]) -> None:
    if sys.stdout.isatty():
        page(line for patch in patches for line in for_terminal(patch))
    else:
        write_bytes(line.text + b"\n" for patch in patches for line in patch)


def for_terminal(patch: Sequence[PatchLine]) -> Iterator[str]:
    """Colour one file's patch, and escape its control characters. CRLF shows only where line ends differ."""
    changed = (line for line in patch if line.kind in ("removed", "added"))
    has_mixed_ends = len({line.text.endswith(b"\r") for line in changed}) > 1
    added = {_visible(line.text) for line in patch if line.kind == "added"}
    added_exactly = {line.text[1:] for line in patch if line.kind == "added"}
    for kind, text in patch:
        line = _harmless(text if has_mixed_ends and kind != "context" else text.removesuffix(b"\r"))
        if kind == "removed" and text[1:] not in added_exactly and _visible(text) in added:
            line = spelled_out(line)  # or it would look just like the line that replaces it
        is_plain = kind == "context"
        yield (
            line
            if is_plain
            else styled(line, _COLOURS.get(kind), bold=kind == "header", dim=kind == "remark")
        )


def print_file(data: bytes, known: KnownSecrets) -> None:
    """Print a file's content, with credentials masked."""
    data = masked_file(data, known)
    if not sys.stdout.isatty():
        write_bytes([data])
        return
    if codec := utf_16_codec(data):
        data = data.decode(codec, errors="replace").encode()
    if b"\0" in data:
        page([f"This is a binary file of {len(data):,} bytes. Redirect the output to save it."])
    elif data:
        lines = data.removeprefix("\ufeff".encode()).removesuffix(b"\n").split(b"\n")
        page(_harmless(line.removesuffix(b"\r")) for line in lines)


def _visible(line: bytes) -> str:
    """What a person sees of a patch line, without its sign."""
    return "".join(filter(str.isprintable, line[1:].decode(errors="replace")))


def _harmless(line: bytes) -> str:
    return printable_line(line.decode(errors="surrogateescape"))
