"""What an agent loads: its sources as payloads, and the text that reaches its prompt."""

from collections.abc import Iterator
from contextlib import suppress

from memory_doctor.core.source import Source
from memory_doctor.files.disk import Disk
from memory_doctor.files.questions import real_path
from memory_doctor.models.inventory import Prompt, PromptSource
from memory_doctor.notes.tree import note_text
from memory_doctor.report.diagnosis import Diagnosis
from memory_doctor.report.known_secrets import known_secrets
from memory_doctor.report.payloads import is_only_a_skill, source_entry
from memory_doctor.secrets.known import KnownSecrets, masked_text
from memory_doctor.text import line_range, printable_line


def prompt_of(diagnosis: Diagnosis, *, with_text: bool = False) -> Prompt:
    """Every source of the agent, in the host's order."""
    secrets = known_secrets(diagnosis) if with_text else {}
    sources = [
        PromptSource(
            **dict(source_entry(source, diagnosis.results.ctx)),
            text=_loaded_text(diagnosis, source, secrets)
            if with_text and source.fate in ("loaded", "cut")
            else None,
        )
        for source in diagnosis.facts.sources
        if not is_only_a_skill(source)
    ]
    return Prompt.of(diagnosis.inventory, sources)


def loaded_lines(
    diagnosis: Diagnosis, source: Source, secrets: KnownSecrets | None = None
) -> Iterator[tuple[int, str]]:
    """The lines of a source that are whole in the prompt at the start, numbered, with credentials masked."""
    if source.note and source.fate in ("loaded", "cut"):
        with suppress(OSError):
            text = masked_text(note_text(Disk(diagnosis.fence), source.note), secrets)
            absent = source.absent_lines()
            for number, line in enumerate(text.removesuffix("\n").split("\n"), start=1):
                if number not in absent:
                    yield number, line.removesuffix("\r")


def _loaded_text(diagnosis: Diagnosis, source: Source, secrets: KnownSecrets) -> str:
    """The loaded lines, safe to print, with a remark where lines are cut or blocked."""
    if not diagnosis.results.ctx.namer.may_name(real_path(source.path)):
        return "[not shown: the file lies outside the agent's own folders]"
    lost = source.load.lost_lines if source.load else None
    gaps = [(lines[0], f"[{line_range(*lines)} blocked]") for lines in source.blocked]
    gaps += [(lost[0], f"[{line_range(*lost)} cut]")] if lost else []
    lines = sorted([*loaded_lines(diagnosis, source, secrets), *gaps])
    return "\n".join(printable_line(line) for _, line in lines)
