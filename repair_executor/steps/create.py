"""Creates one file or directory: whole under a temporary name, recorded, and only then named."""

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from memory_doctor.files import posix
from memory_doctor.files.disk import os_error
from repair_executor import durable, places
from repair_executor.records import Identity, Step


class NameTaken(OSError):
    """Something else took the target's name first. No trace of the creation is left."""


def create(
    step: Step, data: bytes | None, record: Callable[[Identity], None], owner: int | None = None
) -> None:
    """Create the step's file with `data`, or its directory if `data` is None.

    `record` must make the identity durable. After any error but `NameTaken`, the caller undoes the step.
    Root gives the creation to `owner`, by default that of its folder.
    """
    target = Path(step.target)
    with places.parent_of(target) as parent:
        try:
            record(_stage(step, data, parent, owner))
            places.publish(step.temporary_name, target.name, parent)
        except FileExistsError:
            discard(step, parent)
            raise NameTaken(errno.EEXIST, "something else has taken the name") from None
        except BaseException:
            with suppress(OSError):  # here, since the folder may have been moved out of an undo's reach
                discard(step, parent)
            raise
        durable.flush_folder(".", parent)


def discard(step: Step, parent: int) -> None:
    """Remove the step's temporary name."""
    with suppress(FileNotFoundError):
        (os.unlink if step.action == "create_file" else os.rmdir)(step.temporary_name, dir_fd=parent)


def _stage(step: Step, data: bytes | None, parent: int, owner: int | None) -> Identity:
    name, folder = step.temporary_name, os.fstat(parent)
    if not posix.acts_for(folder.st_uid):
        raise os_error(errno.EPERM)
    if data is None:
        os.mkdir(name, durable.FOLDER_MODE, dir_fd=parent)
        descriptor = places.open_directory(name, parent)
    else:
        descriptor = places.open_new(name, parent)
    try:
        if data is None and os.listdir(descriptor):  # another directory was moved under the name meanwhile
            raise os_error(errno.ENOTEMPTY)
        os.fchmod(descriptor, step.mode or (durable.FOLDER_MODE if data is None else durable.FILE_MODE))
        if posix.user_id() == 0:
            posix.give_owner(descriptor, folder.st_uid if owner is None else owner, folder.st_gid)
        if step.access:
            step.access.give_to(descriptor)
        if data is not None:
            durable.write_all(descriptor, data)
            posix.flush(descriptor)
        return Identity.of(os.fstat(descriptor))
    finally:
        os.close(descriptor)
