"""`snapshot` and `forget`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.output import say, say_json
from gateway.cli.scope import AGENT_FLAGS, AsJson, Scope, Yes, command, group, require_yes
from memory_doctor.errors import InvalidInput
from memory_doctor.text import counted

if TYPE_CHECKING:
    from gateway.models.history import Snapshot

commands = group()


@command(commands, "snapshot", AGENT_FLAGS)
def snapshot(scope: Scope, as_json: AsJson = False) -> None:
    """Record each note's path, size and hash, so that a later loss is noticed."""
    service = scope.service()
    taken = [service.snapshot(agent) for agent in scope.agents(service)]
    service.prune()
    if as_json:
        say_json({"snapshots": [each.to_json() for each in taken]})
    elif not taken:
        say(service.absence())
    else:
        say(*map(_in_words, taken))
        if not service.settings.monitor.keep_copies:
            say("No copies were kept. To restore lost notes, set `keep_copies = true` under [monitor].")


@command(commands, "forget")
def forget(
    scope: Scope,
    note: Annotated[Path, typer.Argument(metavar="PATH", help="The note. It need not exist any more.")],
    yes: Yes = False,
) -> None:
    """Erase every copy, excerpt and export of one note from the state folder."""
    from repair_executor import Actor

    require_yes(yes, "erase them for good")
    if note.is_dir():
        raise InvalidInput("That is a folder. Give the path of one note.")
    gone = scope.service().forget(note, Actor.local())
    erased = f"{counted(gone.copies, 'copy', 'copies')}, {counted(gone.excerpts, 'excerpt')}"
    say(f"Erased {erased} and {counted(gone.exports, 'wiki export')}.")
    if gone.shared:
        say(f"Kept {counted(gone.shared, 'copy', 'copies')} whose text another note has too.")
    if gone.unclaimed:
        say(f"Kept {counted(gone.unclaimed, 'copy', 'copies')} of an earlier store, in copies/.")
    if note.exists():
        say("The note itself still exists, so a later snapshot or rebuild will take it up again.")


def _in_words(taken: "Snapshot") -> str:
    if taken.skipped:
        return f"{taken.agent_id}: nothing recorded, as {taken.skipped}"
    parts = [counted(taken.notes, "note")]
    parts += [f"{taken.copied:,} newly copied"] if taken.copied else []
    parts += (
        [f"{taken.not_copied:,} not copied for lack of room (copy_max_megabytes)"] if taken.not_copied else []
    )
    parts += [counted(taken.losses, "loss", "losses")] if taken.losses else []
    return f"{taken.agent_id}: {', '.join(parts)}"
