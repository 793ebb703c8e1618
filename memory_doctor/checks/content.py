"""Faults in what a note holds. No message quotes a note."""

import errno
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from memory_doctor import limits
from memory_doctor.checks.paths import read_failure
from memory_doctor.core.code import declare
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source
from memory_doctor.files.entry import is_apple_double
from memory_doctor.files.places import shuts_out
from memory_doctor.markdown.parse import TOO_DENSE
from memory_doctor.notes.facts import Flaws, Secret
from memory_doctor.notes.junk import Junk
from memory_doctor.notes.tree import Note, NoteTree
from memory_doctor.secrets.detect import is_guessable
from memory_doctor.text import counted, sampled

SECRET = declare(
    "content.secret",
    "error",
    "A note or prompt file holds a vendor's key, a private key or a password in a URL. Memory is sent to "
    "the model, indexed, and often committed.",
    "Revoke the key and take it out of the file. Keep its successor in an environment variable or a secret "
    "store.",
    curable=True,
)
SECRET_SUSPECTED = declare(
    "content.secret_suspected",
    "info",
    "A value that is labelled as a password or token, and is no placeholder, path or variable.",
    "If it is real, change it, and take it out of the file.",
    curable=True,
)
UNREADABLE = declare(
    "content.unreadable",
    "error",
    "A note or a folder of notes cannot be read, by the doctor or by the agent's own user, or it is a "
    "cloud placeholder that has not been downloaded.",
    "Give the agent's user and the doctor access to it.",
)
ENCODING = declare(
    "content.encoding",
    "warn",
    "A note is not plain UTF-8, so the host reads it garbled.",
    "Convert it to UTF-8. Unless it is UTF-16, `fix` must be told its encoding with `--encoding`.",
    curable=True,
)
_APPLE_DOUBLE = ENCODING.without_cure("Run `dot_clean -m` on its folder, which deletes such files.")
INVISIBLE = declare(
    "content.invisible",
    "warn",
    "A note holds bidi overrides or Unicode tag characters. The model reads text that a person cannot see.",
    "Look at the characters, and remove them.",
    curable=True,
)
CONFLICT = declare(
    "content.conflict",
    "warn",
    "A note holds unresolved merge markers, or is a sync tool's conflict copy. The agent has two versions.",
    "Merge the two versions into one.",
)
DUPLICATE = declare(
    "content.duplicate",
    "info",
    "A block is repeated within one note, or several notes are identical.",
    "Keep one of them.",
    curable=lambda problem: problem.key != "file",
)
SCAN_LIMIT = declare(
    "scan.limit",
    "warn",
    "A limit on size, count, depth or time left something unread, so its faults are unknown.",
    "Split the note, or move what is not memory out of the agent's folders.",
)

_MOST_PLACES = 20
CONFLICT_COPY = re.compile(
    r"\.sync-conflict-\d{8}|conflicted copy|\(conflict(?:ed)?[ )]|_conflict-\d{8}", re.I
)

JUNK = declare(
    "content.junk",
    "warn",
    "A loaded or searched note holds chat-template tokens or raw tool calls outside code. A model that reads "
    "them tends to write more of them. Info for entries that were promoted to MEMORY.md and never recalled.",
    "Remove the tokens and tool calls, or put them in backticks if the note is about them.",
    curable=True,
)
_UNRECALLED = JUNK.as_info().advising(
    "Remove the entries tagged recalls=0 that are not worth their room, each with the marker line above it."
)
# A note that is not in the search index yet will be, so it counts as searched.
_TEMPORARY_REASONS = ("not indexed", "not checked")


def check_reach(tree: NoteTree) -> Iterator[Problem]:
    for folder, number in tree.unreadable_folders:
        yield unreadable("folder", folder, number)
    for folder in tree.too_deep:
        yield Problem(SCAN_LIMIT, f"Folders over {limits.FOLDER_LEVELS} levels deep were not read.", folder)
    for folder in tree.too_many[:1]:
        yield Problem(SCAN_LIMIT, f"Files beyond the first {limits.FILES_PER_AGENT:,} were not read.", folder)


def check_access(notes: Sequence[Note], owner: int | None) -> Iterator[Problem]:
    for note in notes:
        if note.errno == errno.EFBIG:
            message = f"This note is over {limits.NOTE_BYTES >> 20} MiB, so it is neither checked nor copied."
            yield Problem(SCAN_LIMIT, message, note.path)
        elif note.errno:
            yield unreadable("note", note.path, note.errno)
        elif owner and shuts_out(note.stat, owner):
            message = "This note's owner and mode shut out the agent's user (EACCES)."
            yield Problem(UNREADABLE, message, note.path)


def check_flaws(notes: Sequence[Note]) -> Iterator[Problem]:
    places: dict[str, list[tuple[Note, Secret]]] = {}
    for note in notes:
        if note.facts and note.facts.flaws:
            yield from _flaws(note.path, note.facts.flaws)
            for secret in note.facts.flaws.secrets:
                places.setdefault(secret.identity, []).append((note, secret))
        if "onflict" in note.name and CONFLICT_COPY.search(os.path.basename(note.name)):
            yield Problem(CONFLICT, "This is a sync tool's conflict copy.", note.path, key="copy")
    by_first_note: dict[str, list[list[tuple[Note, Secret]]]] = {}
    for each in sorted(places.values(), key=lambda each: not each[0][1].certain):
        by_first_note.setdefault(each[0][0].path, []).append(each)
    for path, credentials in by_first_note.items():
        yield from first_problems(path, "credentials", map(_secret, credentials))


def check_identical(notes: Sequence[Note]) -> Iterator[Problem]:
    first: dict[str, Note] = {}
    copies: dict[str, list[str]] = {}
    for note in notes:
        facts = note.facts
        if facts and first.setdefault(facts.sha256, note) is not note and not (facts.blank or note.linked):
            copies.setdefault(facts.sha256, []).append(note.name)
    for sha256, names in copies.items():
        yield Problem(
            DUPLICATE, f"This note is identical to {sampled(names)}.", first[sha256].path, key="file"
        )


def repeated_block_problem(path: str, line: int) -> Problem:
    return Problem(DUPLICATE, "This block repeats an earlier one.", path, line)


def unreadable(what: str, path: str, number: int) -> Problem:
    code, clause = read_failure(UNREADABLE, number)
    return Problem(code, f"This {what} {clause}.", path)


def listed_places(places: Sequence[tuple[str, int]]) -> tuple[tuple[tuple[str, int], ...], str]:
    """The places for a problem to list, and a sentence for its message if some are left out."""
    remark = f" The first {_MOST_PLACES} are listed." if len(places) > _MOST_PLACES else ""
    return tuple(places[:_MOST_PLACES]) if len(places) > 1 else (), remark


def first_problems(path: str, what: str, problems: Iterable[Problem]) -> Iterator[Problem]:
    """A note's problems up to the limit, and then one that says that there are more."""
    pending = iter(problems)
    yield from islice(pending, limits.PROBLEMS_PER_NOTE)
    if next(pending, None):
        message = f"This note has over {limits.PROBLEMS_PER_NOTE:,} {what}. The rest are not reported."
        yield Problem(SCAN_LIMIT, message, path, key=what)


def _flaws(path: str, flaws: Flaws) -> Iterator[Problem]:
    if is_apple_double(path):
        message = "This is a Mac's record of another file's attributes, and the host takes it for text."
        yield Problem(_APPLE_DOUBLE, message, path)
        return
    if flaws.dense:
        message = f"This note {TOO_DENSE}, so its links, imports, comments, junk and repeats were not read."
        yield Problem(SCAN_LIMIT, message, path, key="marks")
    if flaws.encoding:
        yield Problem(ENCODING, f"This note {flaws.encoding[0]}.", path, flaws.encoding[1])
    if flaws.invisible:
        yield Problem(INVISIBLE, "This line holds a bidi override or tag characters.", path, flaws.invisible)
    if flaws.conflict:
        yield Problem(CONFLICT, "A merge conflict starts here.", path, flaws.conflict)
    if flaws.repeated:
        yield repeated_block_problem(path, flaws.repeated)


def _secret(places: list[tuple[Note, Secret]]) -> Problem:
    note, secret = max(places, key=lambda place: place[1].certain)
    article = "An" if secret.kind.startswith((*"AEIO", "age", "xAI", "npm", "NVIDIA")) else "A"
    lines = sorted({(holder.path, each.line) for holder, each in places})
    listed, remark = listed_places(lines)
    message = f"{article} {secret.kind} is stored in {counted(len(lines), 'place')}.{remark}"
    key = secret.kind if is_guessable(secret.kind) else secret.identity
    code = SECRET if secret.certain else SECRET_SUSPECTED
    return Problem(code, message, note.path, secret.line, key=key, places=listed)


def check_junk(sources: Iterable[Source]) -> Iterator[Problem]:
    for source in sources:
        flaws = source.note and source.note.facts and source.note.facts.flaws
        if flaws and flaws.junk and _is_read(source):
            if leaked := [each for each in flaws.junk if each.kind != "unrecalled"]:
                yield _leaked(source.path, leaked)
            if flaws.unrecalled_size and os.path.basename(source.path).lower() == "memory.md":
                yield _unrecalled(source, flaws)


def _is_read(source: Source) -> bool:
    return not source.borrowed and (source.fate != "never" or source.reason in _TEMPORARY_REASONS)


def _leaked(path: str, junk: Sequence[Junk]) -> Problem:
    names = {"template token": "chat-template tokens", "tool call": "raw tool calls"}
    kinds = " and ".join(sorted({names[each.kind] for each in junk}))
    lines = sorted({each.first for each in junk})
    places, remark = listed_places([(path, line) for line in lines])
    message = f"This note holds {kinds} in {counted(len(lines), 'place')}.{remark}"
    return Problem(JUNK, message, path, lines[0], places=places)


def _unrecalled(source: Source, flaws: Flaws) -> Problem:
    entries = [each for each in flaws.junk if each.kind == "unrecalled"]
    size, load = flaws.unrecalled_size, source.load
    message = (
        f"This note holds {counted(len(entries), 'promoted entry', 'promoted entries')} "
        f"that no search had recalled, in {counted(size, 'character')}"
    )
    if load and load.unit == "utf16" and load.limit > 0:
        message += f": {size / load.limit:.0%} of its limit of {load.limit:,}"
    return Problem(_UNRECALLED, f"{message}.", source.path, entries[0].last, key="unrecalled")
