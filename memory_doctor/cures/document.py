"""A UTF-8 file as lines, which is written back with the BOM and the line ends that it had."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from memory_doctor.cures.cure import FileChange, NoCure
from memory_doctor.markdown.parse import TOO_DENSE, is_dense
from memory_doctor.text import printable

_BOM = "\ufeff"


class _Line(str):
    """A line's text, which remembers how the line ended."""

    end: str


@dataclass(frozen=True)
class Document:
    """`lines` are split at each line feed, and hold neither their ends nor the BOM.

    A line that is passed back as it is keeps its own end. Any other string gets `newline`.
    """

    path: Path
    data: bytes
    lines: tuple[str, ...]
    bom: str
    # The line end that most lines have.
    newline: str

    @classmethod
    def of(cls, path: Path, data: bytes) -> "Document":
        if is_dense(data):
            raise NoCure(f"{printable(path.name)} {TOO_DENSE}, too many to edit. Split it by hand.")
        try:
            text = data.decode()
        except UnicodeDecodeError:
            raise NoCure(
                f"{printable(path.name)} is not valid UTF-8. "
                "Name its encoding with `memory-doctor fix --encoding NAME`, or save it as UTF-8."
            ) from None
        *ended, last = text.removeprefix(_BOM).split("\n")
        lines = [_line(row.removesuffix("\r"), "\r\n" if row.endswith("\r") else "\n") for row in ended]
        newline = "\r\n" if 2 * text.count("\r\n") > len(ended) else "\n"
        return cls(path, data, (*lines, last) if last else (*lines,), _BOM * text.startswith(_BOM), newline)

    @property
    def text(self) -> str:
        """The lines, joined by line feeds."""
        return "\n".join(self.lines)

    def encode(self, lines: Iterable[str]) -> bytes:
        """These lines as this file would hold them. A file without a last newline stays without."""
        rows = [(line, line.end if isinstance(line, _Line) else self.newline) for line in lines]
        if rows and rows[-1][0] and self.lines and not self.data.endswith(b"\n"):
            rows[-1] = (rows[-1][0], "")
        return (self.bom + "".join(line + end for line, end in rows)).encode()

    def change(self, lines: Iterable[str]) -> FileChange:
        """The change that leaves the file with exactly these lines."""
        return FileChange(self.path, self.data, self.encode(lines))

    def replace(self, replacements: Mapping[int, Sequence[str]]) -> FileChange:
        """The change that puts other lines, or none, in the place of each numbered line, counted from 1."""
        rows = (replacements.get(number, [line]) for number, line in enumerate(self.lines, 1))
        return self.change(line for row in rows for line in row)

    def new_file(self, path: Path, lines: Iterable[str]) -> FileChange:
        """The creation of another file with these lines, in this file's line ends and without a BOM."""
        return FileChange(path, None, "".join(line + self.newline for line in lines).encode())


def _line(text: str, end: str) -> str:
    line = _Line(text)
    line.end = end
    return line
