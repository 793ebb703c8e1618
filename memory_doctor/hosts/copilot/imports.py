"""What Copilot takes for an `@path` import, and which of them it follows."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from memory_doctor.core.context import CheckContext
from memory_doctor.discovery.coding_hosts import CodingAgent
from memory_doctor.files.disk import Disk
from memory_doctor.files.fence import is_within
from memory_doctor.instructions.reading import read_instructions
from memory_doctor.instructions.rules import NO_IMPORTS, ImportRules, Mention, Miss, Origin
from memory_doctor.notes.kinds import is_instruction_text
from memory_doctor.notes.tree import Note, note_text

_LEVELS, _MOST_FILES = 8, 64
_MOST_MENTIONS = 2000
_CODE = re.compile(r"(`+)(?!`).*?(?:(?<!`)\1(?!`)|$)")
# Not after what could be the first part of a mail address.
_MENTION = re.compile(r"(?<![A-Za-z0-9._%+-])@(?=(\S{1,1000})(.{0,300}))")
_PUNCTUATION = ".,;:!?)]}>\"'"
_IN_A_RULE = replace(NO_IMPORTS, detail="Copilot follows no import in a rule")
_NOT_RELATIVE = Miss(
    "refused",
    "Copilot follows no import that begins with / or ~",
    "Put the file in the project, and import it by a relative path.",
)
_SPACED = Miss("refused", "an import's path ends at a space", "Give the file a name without spaces.")


def mentions(disk: Disk, note: Note) -> tuple[Mention, ...]:
    def find() -> tuple[Mention, ...]:
        return tuple(islice(_mentions_in(note_text(disk, note)), _MOST_MENTIONS))

    return disk.derive((mentions, note.path), [note.path], find)


def _mentions_in(text: str) -> Iterator[Mention]:
    """Copilot goes line by line. Any line that begins with three marks opens or closes a block of code."""
    fence = None
    for number, line in enumerate(text.split("\n"), 1):
        if (start := line.lstrip()[:3]) in ("```", "~~~") and fence in (None, start):
            fence = None if fence else start
        elif not fence and "@" in line:
            for found in _MENTION.finditer(_CODE.sub(" ", line)):
                if target := found[1].rstrip(_PUNCTUATION):
                    yield Mention(target, number, "prose", found[2])


def import_rules(ctx: CheckContext, agent: CodingAgent) -> ImportRules:
    # By the file that Copilot looks for, the files that have come in through it.
    imported: dict[str, set[str]] = defaultdict(set)

    def refuses(path: Path, origin: Origin) -> Miss | None:
        real, others = ctx.disk.real(path), imported[origin.importers[0]]
        is_users = origin.scope == "user"
        if origin.is_rule:
            return _IN_A_RULE
        if not is_within(real, ctx.disk.real(agent.state_folder if is_users else agent.chain[0])):
            place = "Copilot's own folder" if is_users else "the project"
            return Miss("refused", f"it lies outside {place}", f"Move the file into {place}.")
        if not _is_utf_8(ctx, path):
            return Miss(
                "refused", "it is not valid UTF-8", "Save it as UTF-8.", not is_instruction_text(path.name)
            )
        if real not in others and len(others) >= _MOST_FILES:
            return Miss("refused", f"only {_MOST_FILES} files load through one", "Import fewer files.")
        others.add(real)
        return None

    return ImportRules(
        _LEVELS, spellings, refuses=refuses, cannot_spell=_cannot_spell, resolves_first_link=False
    )


def spellings(target: str) -> list[str]:
    return [] if _cannot_spell(target) else [target]


def _cannot_spell(written: str) -> Miss | None:
    return _NOT_RELATIVE if written.startswith(("/", "~")) else _SPACED if " " in written else None


def _is_utf_8(ctx: CheckContext, path: Path) -> bool:
    note = read_instructions(ctx, path, loads=True)
    return not (note and note.facts) or note.facts.sha256 == note.facts.text_sha256
