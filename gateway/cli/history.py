"""`snapshot` and `forget`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.output import EXIT_FAULT, say, say_json
from gateway.cli.progress import each_of
from gateway.cli.scope import AGENT_FLAGS, AsJson, Scope, Yes, command, group, require_yes
from memory_doctor.core.redaction import shown
from memory_doctor.errors import InvalidInput
from memory_doctor.text import counted

if TYPE_CHECKING:
    from gateway.models.history import Forgotten, SecretsForgotten, Snapshot
    from gateway.service import Service

commands = group()


@command(commands, "snapshot", AGENT_FLAGS)
def snapshot(scope: Scope, as_json: AsJson = False) -> None:
    """Keep a version of each file now. The hook does so after each turn.

    A loss can be noticed and undone only in a file that a snapshot has seen.
    """
    service = scope.service()
    taken = [service.snapshot(agent) for agent in each_of(scope.agents(service), "Recording")]
    service.prune()
    if as_json:
        say_json({"snapshots": [each.to_json() for each in taken]})
    elif not taken:
        say(service.absence())
    else:
        say(*map(_in_words, taken))
        for folder in filter(None, (each.first_copies_in for each in taken)):
            say(first_copies_notice(folder))
        if not service.settings.monitor.keep_copies:
            say("No copies were kept. To restore lost notes, set `keep_copies = true` under [monitor].")


def first_copies_notice(folder: str) -> str:
    return (
        f"Exact copies of these files are now kept in {folder}, which only you can read.\n"
        "To keep none, set `keep_copies = false` under [monitor] in the settings."
    )


@command(commands, "forget", AGENT_FLAGS)
def forget(
    scope: Scope,
    target: Annotated[
        Path | None, typer.Argument(metavar="[PATH]", help="A file or folder. It need not exist any more.")
    ] = None,
    keys: Annotated[
        bool, typer.Option("--keys", help="Erase only its keys, from all of the state folder.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Erase the doctor's own copies of a file, a folder or an agent.

    The file itself stays as it is.
    """
    from repair_executor import Actor

    if (target is None) == (scope.agent is None):
        raise InvalidInput("Give either the PATH of a file or folder, or --agent.")
    require_yes(yes, "erase them for good")
    service = scope.service()
    if keys:
        _forget_keys(scope, service, target)
    elif target is None:
        for agent in scope.agents(service):
            say(f"Forgot {shown(agent.id)}.")
            remains = not agent.gone and agent.workspace.exists()
            _report_erasure(service.forget_agent(agent, Actor.local()), "agent's folder" if remains else None)
    else:
        remaining = "folder" if target.is_dir() else "note" if target.exists() else None
        _report_erasure(service.forget(target, Actor.local()), remaining)


def _forget_keys(scope: Scope, service: "Service", target: Path | None) -> None:
    from gateway.cli.settling import settle
    from repair_executor import Actor

    agents = scope.agents(service) if target is None else []
    settle(service)  # an interrupted edit has the key in its records, and in a file beside the note
    results = [service.forget_agent_keys(agent, Actor.local()) for agent in agents]
    results += [] if target is None else [service.forget_keys(target, Actor.local())]
    for done in results:
        say(*_secrets_in_words(done), *done.remarks())
    if any(done.unfinished for done in results):
        raise typer.Exit(EXIT_FAULT)


def _secrets_in_words(done: "SecretsForgotten") -> Iterator[str]:
    texts = [counted(done.copies, "copy", "copies")] if done.copies else []
    texts += [counted(done.undo_records, "undo record")] if done.undo_records else []
    if texts:
        yield f"Replaced the keys in {' and '.join(texts)} by a marker. No undo can bring them back."
    elif not done.unfinished:
        yield "No kept version or undo record of that holds a key."
    if done.excerpts or done.exports:
        yield f"Erased {counted(done.excerpts, 'excerpt')} and {counted(done.exports, 'wiki export')}."


def _report_erasure(gone: "Forgotten", remaining: str | None) -> None:
    erased = f"{counted(gone.copies, 'copy', 'copies')}, {counted(gone.excerpts, 'excerpt')}"
    say(f"Erased {erased} and {counted(gone.exports, 'wiki export')}.")
    if gone.shared:
        say(f"Kept {counted(gone.shared, 'copy', 'copies')} whose text another note has too.")
    if gone.unclaimed:
        say(f"Kept {counted(gone.unclaimed, 'copy', 'copies')} of an earlier store, in copies/.")
    if remaining:
        say(f"The {remaining} itself still exists, so a later snapshot or rebuild will take it up again.")


def _in_words(taken: "Snapshot") -> str:
    if taken.skipped:
        return f"{taken.agent_id}: nothing recorded, as {taken.skipped}"
    parts = [counted(taken.notes, "note")]
    parts += [counted(taken.versions, "new version")] if taken.versions else []
    parts += [f"{taken.copied:,} newly copied"] if taken.copied else []
    if taken.not_copied_because:
        parts += [f"{taken.not_copied:,} not copied ({'; '.join(taken.not_copied_because)})"]
    parts += [counted(taken.losses, "loss", "losses")] if taken.losses else []
    return f"{taken.agent_id}: {', '.join(parts)}"
