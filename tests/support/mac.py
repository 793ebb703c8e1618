"""Stands in for what a Mac's file system does otherwise than Linux's, by wrapping the calls of `os`."""

import errno
import os
import struct
import sys
import unicodedata

SF_DATALESS = 0x40000000
# The header of an AppleDouble file with Finder's info, padded as a Mac pads it.
APPLE_DOUBLE = struct.pack(">II16sHIII", 0x51607, 0x20000, b"Mac OS X".ljust(16), 1, 9, 38, 32).ljust(
    4096, b"\0"
)
_OPENING = ("open", "listdir", "scandir")
_LOOKING = ("stat", "lstat", "readlink")


def _wrap(monkeypatch, names, before):
    """Have each of these calls take the path that `before` makes of an absolute one."""

    def wrapped(call):
        def answer(path, *args, **options):
            is_absolute = isinstance(path, str | os.PathLike) and os.path.isabs(path)
            return call(before(os.fspath(path)) if is_absolute else path, *args, **options)

        return answer

    for name in names:
        monkeypatch.setattr(os, name, wrapped(getattr(os, name)))


def ignore_case(monkeypatch, root):
    """Below this folder, find a name in any letter case and either Unicode form, as APFS does."""
    listdir = os.listdir

    def folded(name):
        return unicodedata.normalize("NFD", name).casefold()

    def as_stored(path):
        if not path.startswith(f"{root}/"):
            return path
        folder, name = os.path.split(path)
        try:
            names = listdir(folder := as_stored(folder))
        except OSError:
            names = []
        return os.path.join(folder, next((each for each in names if folded(each) == folded(name)), name))

    _wrap(monkeypatch, (*_OPENING, *_LOOKING, "access"), as_stored)


def deny(monkeypatch, folder, *, looks):
    """Refuse to open a folder and all in it, as the privacy settings do, and with `looks` to stat in it."""

    def refusing(start):
        def check(path):
            if f"{path.rstrip('/')}/".startswith(f"{folder}/") and len(path) >= len(start):
                raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))
            return path

        return check

    _wrap(monkeypatch, _OPENING, refusing(str(folder)))
    _wrap(monkeypatch, _LOOKING if looks else (), refusing(f"{folder}/x"))


class _Flagged:
    def __init__(self, status, flags):
        self._status, self.st_flags = status, flags

    def __getattr__(self, name):
        return getattr(self._status, name)


def evict(monkeypatch, *files):
    """Flag these files as iCloud does. Returns a list of those that are then opened, and so downloaded."""
    evicted, downloaded, lstat = set(map(str, files)), [], os.lstat

    def note(path):
        downloaded.extend(evicted & {path})
        return path

    def flagged(path, **options):
        return _Flagged(lstat(path, **options), SF_DATALESS * (str(path) in evicted))

    for file in files:
        os.chmod(file, os.stat(file).st_mode)  # an eviction moves the change time
    _wrap(monkeypatch, ["open"], note)
    monkeypatch.setattr(os, "lstat", flagged)
    monkeypatch.setattr(sys, "platform", "darwin")
    return downloaded
