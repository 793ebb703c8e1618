"""Reports a folder that the system keeps from the doctor, as macOS does with ~/Documents."""

import errno
from collections.abc import Iterator, Sequence
from pathlib import Path

from memory_doctor.checks.paths import PRIVACY_ADVICE
from memory_doctor.core.code import declare
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import shown_setting
from memory_doctor.core.steps import Outcome, Step, Unread

DENIED = declare(
    "scan.denied",
    "warn",
    "The system refuses the doctor a folder whatever its mode, as the privacy settings of macOS do with "
    "Documents, Desktop, Downloads, iCloud Drive and other volumes. The faults in it are unknown.",
    PRIVACY_ADVICE,
)


def check_privacy(ctx: CheckContext, steps: Sequence[Step]) -> Iterator[Outcome]:
    """Report each refusal that the diagnosis has met, unless another finding gives this cause.

    A host's rules take a file that cannot be looked at for absent, so this asks the disk and not the facts.
    """
    own = filter(None, (ctx.agent.denied_folder, ctx.agent.start_folder))
    paths = [*(each for each in own if ctx.disk.denial(each) == errno.EPERM), *map(Path, ctx.disk.refused())]
    folders = sorted({_outermost(ctx, each) for each in paths})
    yield from map(Unread, folders)
    if folders and any(each.code.advice == DENIED.advice for step in steps for each in step.of_type(Problem)):
        return
    for folder in folders:
        name = f"~/{shown_setting(folder.name)}" if folder.parent == ctx.environment.home else "this path"
        message = (
            f"The system's privacy settings keep the doctor out of {name} (EPERM), so it was not checked."
        )
        yield Problem(DENIED, message, folder)


def _outermost(ctx: CheckContext, path: Path) -> Path:
    return next((each for each in reversed(path.parents) if ctx.disk.denial(each) == errno.EPERM), path)
