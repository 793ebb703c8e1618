"""The hook's private files in the state folder. Losing one costs only time, or a repeated line."""

import marshal
import os
from binascii import crc32

from gateway.hook.call import Call
from memory_doctor.files import posix

DAY_SECONDS = 86_400
_UNUSED_SECONDS = 30 * DAY_SECONDS
# The name of the record of what has been told.
TOLD = "items.told"


def shared(call: Call, name: str) -> str:
    """The path of a file that all places share."""
    return os.path.join(call.state_dir, "hook", name)


def own(call: Call, suffix: str) -> str:
    """The path of a file about this call's place."""
    return shared(call, f"{checksum(tuple(call)):08x}.{suffix}")


def checksum(value: object) -> int:
    return crc32(ascii(value).encode())


def load(path: str) -> object:
    """What `save` wrote, or None if that is missing or damaged."""
    try:
        with open(path, "rb") as file:
            check, data = file.read(4), file.read()
        return marshal.loads(data) if check == crc32(data).to_bytes(4) else None
    except (OSError, ValueError, EOFError, TypeError):
        return None


def save(path: str, value: object) -> bool:
    """Replace a file with plain values, and say whether that worked."""
    staged, data = f"{path}.{os.getpid()}", marshal.dumps(value)  # type: ignore[arg-type]
    try:
        with open(open_private(staged, os.O_TRUNC), "wb") as file:
            file.write(crc32(data).to_bytes(4) + data)
        os.replace(staged, path)
    except OSError:
        remove(staged)
        return False
    return True


def open_private(path: str, flags: int = 0) -> int:
    """Open a file for writing. It and any missing folder are created for their owner alone."""
    _make_folder(os.path.dirname(path))
    return posix.open_private(path, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK | flags)


def _make_folder(folder: str) -> None:
    if not os.path.isdir(folder):
        _make_folder(os.path.dirname(folder) or ".")
        try:
            posix.make_private_folder(folder)
        except FileExistsError:
            return


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        return


def remove_unused(call: Call, now: float) -> None:
    """Remove the files of places where no conversation has run for a month. Locks and `TOLD` stay."""
    with os.scandir(shared(call, "")) as entries:
        for entry in entries:
            try:
                if not entry.name.endswith((".lock", TOLD)) and now - entry.stat().st_mtime > _UNUSED_SECONDS:
                    remove(entry.path)
            except FileNotFoundError:
                continue  # another run has just renamed it
