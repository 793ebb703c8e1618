"""Replaces one file's content by exchanging it with a file beside it.

Both files exist until `clear`, so going back needs no disk space, and a crash loses neither.
"""

import os
import secrets
import stat
from contextlib import suppress
from pathlib import Path

from memory_doctor.errors import RepairDenied
from memory_doctor.files import posix
from repair_executor import durable, places
from repair_executor.edit_records import Removed, Replacement
from repair_executor.editing.refusals import refusal, refusing, require_replaceable, stale
from repair_executor.editing.writers import wait_until_closed
from repair_executor.records import Records, Step
from repair_executor.steps.create import create

_NO_EXCHANGE = "its file system cannot exchange two files atomically"


class Swap:
    """One replacement, or with `backwards` its undoing, in the folder that `parent` holds open."""

    def __init__(self, records: Records, replacement: Replacement, parent: int, *, backwards: bool) -> None:
        self.replacement, self._records, self._parent = replacement, records, parent
        self._name, self._aside = os.path.basename(replacement.target), replacement.temporary_name
        self._scratch, self._shown = f"{self._aside}.tmp", replacement.shown_target
        before, after = replacement.before, replacement.after
        self._old, self._new = (after, before) if backwards else (before, after)
        self._removed = replacement.removed if backwards else None
        self.exchanged = False
        # Whether the state folder holds text of the agent's that may be in no other place.
        self.kept_text = False

    def resume(self, staged_inode: int | None) -> None:
        """Work out from the disk whether an interrupted run had made the exchange."""
        aside = places.look(self._aside, self._parent)
        if staged_inode is None or (aside and aside.st_ino == staged_inode):
            return
        now = self._read(self._name)
        # The temporary name may have been deleted since, as `git clean` would do.
        is_old = self._old.matches(now) or (
            not aside and self._old.begins(now) and not self._new.matches(now)
        )
        self.exchanged = not is_old

    def try_exchange(self) -> None:
        """Exchange two scratch files in the folder. Some mounts do a plain rename, and report success."""
        with refusing(self._shown):
            for name, data in ((self._aside, b"a"), (self._scratch, b"")):
                with open(places.open_new(name, self._parent), "wb") as file:
                    file.write(data)
            self._exchange_names(self._aside, self._scratch)
            if (self._read(self._aside), self._read(self._scratch)) != (b"", b"a"):
                raise refusal(
                    self._shown, f"{_NO_EXCHANGE}, though it reports success", "exchange_unsupported"
                )
        self.clear(staged=False)

    def stage(self, data: bytes) -> int:
        """Write the new content beside the file, with the file's owner and access, and return its inode."""
        with refusing(self._shown):
            if self._removed and places.look(self._name, self._parent) is None:
                self._recreate(self._removed)
            model = require_replaceable(self._shown, places.look(self._name, self._parent))
            descriptor = places.open_new(self._aside, self._parent)
            try:
                posix.give_owner(descriptor, model.st_uid, model.st_gid)
                self._copy_attributes(descriptor)
                os.fchmod(descriptor, stat.S_IMODE(model.st_mode))
                durable.write_all(descriptor, data)
                posix.flush(descriptor)
                inode = os.fstat(descriptor).st_ino
            finally:
                os.close(descriptor)
            durable.flush_folder(".", self._parent)
            if places.read(self._aside, self._parent) != data:
                raise refusal(self._shown, "what was written beside it reads back otherwise", "write_failed")
            return inode

    def advance(self) -> None:
        """Put the new content in place, or refuse if the agent has written since the plan was made."""
        with refusing(self._shown):
            if not wait_until_closed(self._name, self._parent):
                raise refusal(self._shown, "another program holds it open for writing", "file_in_use")
            if not self._old.matches(self._read(self._name)):
                raise stale(self._shown)
            self._exchange()
            closed = wait_until_closed(self._aside, self._parent)
            came_out = self._read(self._aside)
            if not (closed and self._old.matches(came_out)):
                self._exchange()
                # An agent that read the new content just now may yet save it over what has gone back.
                self._keep_copy(came_out)
                raise stale(self._shown)
            durable.flush_folder(".", self._parent)

    def can_retreat(self) -> bool:
        """Whether the old file is still beside the new one, and that has at most gained text at its end."""
        return bool(places.look(self._aside, self._parent)) and self._new.begins(self._read(self._name))

    def retreat(self) -> None:
        with refusing(self._shown):
            self._exchange()
            durable.flush_folder(".", self._parent)

    def clear(self, *, staged: bool) -> None:
        """Take away the temporary names. Unless the file was never fully `staged`, keep what it holds."""
        with refusing(self._shown):
            left = [name for name in (self._aside, self._scratch) if places.look(name, self._parent)]
            if staged and self._aside in left:
                self._retire()
            for name in left:
                with suppress(FileNotFoundError):
                    os.unlink(name, dir_fd=self._parent)
            if left:
                durable.flush_folder(".", self._parent)

    def remove(self) -> None:
        """Take away the emptied file, unless the agent has written to it."""
        with refusing(self._shown):
            if not (wait_until_closed(self._name, self._parent) and self._read(self._name) == b""):
                return
            os.rename(self._name, self._aside, src_dir_fd=self._parent, dst_dir_fd=self._parent)
            # Only once it has left its name can it be known that no write came in between.
            if self._read(self._aside) != b"":
                with suppress(FileExistsError):
                    places.publish(self._aside, self._name, self._parent)
        self.clear(staged=True)

    def _recreate(self, removed: Removed) -> None:
        """Create a removed file again, empty, so that its original can be exchanged for it."""
        step = Step(
            proposal_id="",
            action="create_file",
            target=self.replacement.target,
            shown_target=self._shown,
            temporary_name=self._aside,
            access=removed.access,
        )
        create(step, b"", lambda identity: None, owner=removed.owner)

    def _retire(self) -> None:
        """Put the file in the state folder: by a move if possible, so that a late write is kept too."""
        wait_until_closed(self._aside, self._parent)
        data = self._read(self._aside)
        is_known = self._old.matches(data) or self._new.matches(data)
        if data and not is_known:
            self._carry_over_additions(data)
        try:
            os.rename(self._aside, self._kept_path(), src_dir_fd=self._parent)
        except OSError:
            if not is_known:
                self._keep_copy(places.read(self._aside, self._parent))
        else:
            self.kept_text |= not is_known
            durable.flush_folder(self._records.replaced_folder)

    def _carry_over_additions(self, data: bytes) -> None:
        """Append to the file in place what the agent appended to the one that has come out."""
        sizes = [content.size for content in (self._old, self._new) if content.begins(data)]
        if not sizes:
            return
        flags = os.O_RDWR | os.O_APPEND
        with suppress(OSError, RepairDenied), places.opened(self._name, self._parent, flags) as descriptor:
            size = require_replaceable(self._shown, os.fstat(descriptor)).st_size
            ends_mid_line = size > 0 and os.pread(descriptor, 1, size - 1) != b"\n"
            durable.write_all(descriptor, b"\n" * ends_mid_line + data[max(sizes) :])
            posix.flush(descriptor)

    def _keep_copy(self, data: bytes | None) -> None:
        if data is not None:
            durable.write_file(self._kept_path(), data)
            self.kept_text = True

    def _kept_path(self) -> Path:
        return self._records.replaced_folder / f"{self.replacement.number}-{secrets.token_hex(4)}"

    def _exchange(self) -> None:
        self._exchange_names(self._aside, self._name)
        self.exchanged = not self.exchanged

    def _exchange_names(self, one: str, other: str) -> None:
        try:
            places.exchange(one, other, self._parent)
        except OSError as error:
            if error.errno not in places.UNSUPPORTED:
                raise
            raise refusal(self._shown, _NO_EXCHANGE, "exchange_unsupported") from error

    def _read(self, name: str) -> bytes | None:
        """Read a regular file that has one name. Anything else gives None."""
        with suppress(OSError):
            found = places.look(name, self._parent)
            if found and found.st_nlink == 1:
                return places.read(name, self._parent)
        return None

    def _copy_attributes(self, descriptor: int) -> None:
        """Copy the file's access list in place of one from the folder, and what else this user may set."""
        with places.opened(self._name, self._parent) as source:
            with suppress(OSError):
                posix.copy_attributes(source, descriptor)
            if not posix.set_acl(descriptor, posix.acl_of(source)):
                raise refusal(self._shown, "its access list cannot be kept", "write_failed")
