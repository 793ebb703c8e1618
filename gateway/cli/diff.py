"""`diff` and `show`: the text of earlier versions."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Annotated

import typer

from gateway.cli.output import warn
from gateway.cli.past import PATH_HELP, WHEN_HELP, AnyPath, Since, Version, files_meant, from_here, point_from
from gateway.cli.patches import print_file, print_patches
from gateway.cli.scope import AGENT_FLAGS, Scope, command, group
from gateway.models.changes import Difference, Files
from gateway.models.when import local_time
from gateway.service import Service
from memory_doctor.core.redaction import shown
from memory_doctor.errors import InvalidInput
from memory_doctor.report.known_secrets import known_secrets
from memory_doctor.report.patch import PatchLine, unified_diff
from memory_doctor.secrets.known import KnownSecrets

commands = group()


@command(commands, "diff", AGENT_FLAGS)
def diff(
    scope: Scope,
    target: AnyPath = None,
    since: Since = None,
    version: Version = None,
    change: Annotated[
        int | None, typer.Option(min=1, metavar="V", help="Show only what this version changed.")
    ] = None,
) -> None:
    """Show how the files differ from an earlier version.

    By default that is the one before the latest change.
    """
    start, service = point_from(version, since, "--since"), scope.service()
    if change and start:
        raise InvalidInput("--change goes with neither --version nor --since.")
    choices = files_meant(scope, service, target, everywhere=bool(version or change))
    if change:
        made = service.change_of(choices, change)
        print_patches([_patch(made, _secrets_of(service, [Files(made.agent)]))])
        return
    differences, left_out = service.compare(choices, start)
    for reason in left_out:
        warn(f"Left out: {reason}")
    if first := next(differences, None):
        secrets = _secrets_of(service, choices)
        print_patches(_patch(each, secrets) for each in _once_each(chain([first], differences)))
    else:
        warn("Nothing differs." if start else "Nothing has changed since the first snapshot.")


@command(commands, "show", AGENT_FLAGS)
def show(
    scope: Scope,
    target: Annotated[str, typer.Argument(metavar="PATH", help=f"A file, {PATH_HELP}")],
    version: Version = None,
    at: Annotated[str | None, typer.Option(metavar="WHEN", help=f"The text as of {WHEN_HELP}")] = None,
) -> None:
    """Print an earlier text of one file, with credentials masked."""
    point, service = point_from(version, at, "--at"), scope.service()
    if point is None:
        raise InvalidInput("Give --version V or --at WHEN. `memory-doctor log PATH` lists the versions.")
    choices = files_meant(scope, service, target)
    print_file(service.earlier_text(choices, point), _secrets_of(service, choices))


def _secrets_of(service: Service, choices: Sequence[Files]) -> KnownSecrets:
    """The secrets that these agents' files hold now."""
    found = (known_secrets(service.diagnose(files.agent)) for files in choices)
    return {value: kind for secrets in found for value, kind in secrets.items()}


def _once_each(differences: Iterable[Difference]) -> Iterator[Difference]:
    """Pass over a file that an earlier agent shares, as a patch can change it only once."""
    seen = set()
    for each in differences:
        if each.path not in seen or each.obstacle:
            seen.add(each.path)
            yield each


def _patch(difference: Difference, secrets: KnownSecrets) -> list[PatchLine]:
    path, start = from_here(difference.path), difference.start
    origin = f"from version {start.version} of {local_time(start.at)}" if start else "new"
    title = PatchLine("header", shown(f"diff {path} ({origin})").encode())
    if difference.obstacle:
        return [title, PatchLine("remark", difference.obstacle.encode())]
    return [title, *unified_diff(path, difference.old, difference.new, secrets)]
