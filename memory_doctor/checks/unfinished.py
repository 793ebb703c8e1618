"""The doctor's own edits and repairs that were cut short."""

from collections.abc import Iterator

from memory_doctor.commands import PROGRAM
from memory_doctor.core.code import declare
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem

EDIT_UNFINISHED = declare(
    "workspace.edit_unfinished",
    "warn",
    "One of the doctor's edits or repairs was interrupted. Its files may be half changed, and hidden "
    "`.memory-doctor-*.tmp` files beside them may hold their text, with any key in it.",
    "Undo it, which also removes those files. Then run your command again.",
)


def check_unfinished(ctx: CheckContext) -> Iterator[Problem]:
    for marker, is_running in ctx.options.unfinished:
        if is_running:
            ctx.disk.mark_uncacheable()  # a kill would change no file
        elif ctx.disk.look(marker).exists:
            yield Problem(
                EDIT_UNFINISHED,
                f"The edit or repair {marker.name} was interrupted, and may have left files half changed.",
                ctx.agent.workspace,
                key=marker.name,
                fix=(PROGRAM, "undo", marker.name, "--yes"),
            )
