"""What reaches the prompt, and what never does."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from memory_doctor.core.code import declare
from memory_doctor.core.problem import Content, Creation, Problem
from memory_doctor.core.source import Load
from memory_doctor.files.disk import Disk
from memory_doctor.markdown.parse import is_markdown
from memory_doctor.notes.tree import Note, bytes_without_secrets, note_bytes
from memory_doctor.terms import Unit
from memory_doctor.text import counted


def is_too_long(problem: Problem) -> bool:
    """Whether a problem of a file's load is its size. A cut must be certain, and not only for some models."""
    if problem.code.name == "load.refused":
        return Path(problem.path or "").name == "MEMORY.md" and problem.message.endswith(" MiB.")
    return problem.line is not None or problem.code.name != "load.truncated"


def _can_be_shortened(problem: Problem) -> bool:
    path = Path(problem.path or "")
    return is_too_long(problem) and is_markdown(path) and path.name != "memory_summary.md"


TRUNCATED = declare(
    "load.truncated",
    "error",
    "Part of a file never reaches the prompt, because the host cuts it at a limit. "
    "The line given is the first that is not wholly loaded.",
    "Move some text to a note, and leave a pointer to it. Or raise the limit, where the host has a setting.",
    curable=_can_be_shortened,
)
STORE_FULL = declare(
    "load.store_full",
    "error",
    "A memory file is over its limit. The host still loads it, but refuses every new save.",
    "Move some entries to an archive, or raise the limit in the host's settings.",
    curable=True,
)
NEAR_LIMIT = declare(
    "load.near_limit",
    "info",
    "A file has used 90% or more of its limit.",
    "Make room before the host starts to cut it or to refuse saves.",
    curable=_can_be_shortened,
)
REFUSED = declare(
    "load.refused",
    "error",
    "The host will not load this file at all: it is a link that the host rejects, a hard link, too large, "
    "or not valid UTF-8.",
    "Put a plain UTF-8 file of a size that the host accepts in its place.",
    curable=lambda problem: "not valid UTF-8" in problem.message or is_too_long(problem),
)
SHADOWED = declare(
    "load.shadowed",
    "warn",
    "A lowercase memory.md holds text, but the host does not put it in the prompt.",
    "Copy to MEMORY.md the text that it lacks.",
    curable=True,
)
DISABLED = declare(
    "load.disabled",
    "warn",
    "The agent has notes, but a setting turns memory off or denies the tool that saves it.",
    "Change the setting that the finding names, unless the agent is meant to stop remembering.",
    review="review_config",
)
STRANDED = declare(
    "load.stranded",
    "warn",
    "This agent's memory is empty or only blank templates, while notes that no other agent owns "
    "sit where its memory used to be.",
    "Point the host back at the old folder, or copy the notes over.",
    curable=lambda problem: problem.code.severity != "info",
)
LEFT_BEHIND = declare(
    "load.left_behind",
    "warn",
    "The agent has notes, but its MEMORY.md is a blank template, while a filled one sits where its memory "
    "used to be.",
    "Copy the old MEMORY.md's text into the new one.",
    curable=True,
)

# How the key of a problem begins whose cause is an invisible character.
INVISIBLE_KEY = "invisible:"
BLOCKED = declare(
    "load.blocked",
    "error",
    "The host's own scanner takes this file or entry for an attack, and keeps it out of the prompt.",
    "Reword the line, or remove the invisible character from it.",
    curable=lambda problem: problem.key.startswith(INVISIBLE_KEY),
)
# How the message begins where the file itself loads.
IMPORT_IGNORED = "The import on this line does not load"
IGNORED = declare(
    "load.ignored",
    "warn",
    "A file with text lies where it is meant to load, and never does: another file hides it, it is misnamed "
    "or in the wrong folder, or its import is cut or not approved. It is info where that is a common choice.",
    "Remove the cause that the finding names, or move the text into a file that loads.",
    curable=lambda problem: problem.meant is not None,
)
SPLIT = declare(
    "load.split",
    "warn",
    "One project has notes in two folders, and the host loads only one of them.",
    "Copy the notes into the folder that loads, and merge the two indexes.",
    curable=True,
)
NO_ROOM = declare(
    "load.no_room",
    "warn",
    "A memory file is within its limit, but has no room for an entry as long as its shortest, so saves fail.",
    "Move some entries to an archive, or raise the limit in the host's settings.",
    curable=True,
)

STRANDED_NEARBY = "This agent's notes are stranded in another folder. An empty file would hide that."
NEAR_LIMIT_SHARE = 0.9
UNIT_NAMES: dict[Unit, str] = {
    "bytes": "bytes",
    "utf16": "UTF-16 units",
    "codepoints": "characters",
    "lines": "lines",
}


_INCIDENTAL_CUT = TRUNCATED.as_info().without_cure(
    "If this host is to follow the file, shorten it, or put what matters most at its start."
)


def check_loads(loads: Iterable[Load]) -> Iterator[Problem]:
    for load in loads:
        name, unit = load.path.name, UNIT_NAMES[load.unit]
        limit = f"{load.limit:,} ({load.limit_name}{', assumed' if load.assumed else ''})"
        measure = f"{name} holds {load.size:,} {unit} against a limit of {limit}"
        if not load.limit:
            measure = f"{name} holds {load.size:,} {unit} and no room is left for it ({load.limit_name})"
        if load.refusal:
            yield Problem(REFUSED, f"The host will not load {name}: {load.refusal}.", load.path)
        elif load.lost_lines:
            first, last = load.lost_lines
            lost = f"line {first} is" if first == last else f"lines {first} to {last} are"
            code = _INCIDENTAL_CUT if load.is_incidental else TRUNCATED
            yield Problem(code, f"{measure}, so {lost} cut from the prompt.", load.path, first)
        elif load.size > load.limit:
            yield Problem(STORE_FULL, f"{measure}, so new saves are refused.", load.path)
        elif load.size and load.size >= NEAR_LIMIT_SHARE * load.limit:
            yield Problem(NEAR_LIMIT, f"{measure}.", load.path)


def check_shadowed(disk: Disk, lowercase: Note, upper_exists: bool) -> Iterator[Problem]:
    """Report a `memory.md` whose text the host leaves out of the prompt, and offer it as MEMORY.md."""
    if not lowercase.is_filled:
        return
    target = Path(lowercase.path).with_name("MEMORY.md")
    creations = () if upper_exists else (_copy_to(disk, target, lowercase, "memory.md"),)
    message = "memory.md holds text that never reaches the prompt: the host loads only MEMORY.md."
    yield Problem(SHADOWED, message, lowercase.path, creations=creations, meant=target)


def stranded(disk: Disk, workspace: Path, old_folder: Path, where: str, notes: list[Note]) -> Problem:
    """Report notes that were left in `old_folder`, and offer to copy them to the workspace.

    `notes` are named relative to that folder, which `where` describes, as in "the default folder".
    """
    filled = [note for note in notes if note.is_filled]
    creations = tuple(
        _copy_to(disk, workspace / note.name, note, f"its namesake in {where}")
        for note in filled
        if disk.look(workspace / note.name).is_missing
    )
    message = f"This agent's memory is empty, while {where} holds {counted(len(filled), 'note')}."
    return Problem(STRANDED, message, old_folder, creations=creations)


def _copy_to(disk: Disk, target: Path, source: Note, origin: str) -> Creation:
    description = f"Create {target.name} as a copy of {origin}."
    if source.linked or source.facts is None:
        blocked = "The source is a link or cannot be read, so it is not copied."
        return Creation(target, description, Content.of(b""), blocked=blocked)
    content = Content(source.facts.sha256, lambda: note_bytes(Disk(disk.fence), source))
    if clean := bytes_without_secrets(disk, source):
        return Creation(target, f"{description} A marker replaces each key in it.", Content.of(clean))
    return Creation(target, description, content)
