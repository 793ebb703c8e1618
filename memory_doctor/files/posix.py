"""The calls that only a POSIX system has: users, locks, flushes, special renames, limits and processes.

The hook imports this on every run, so each function imports what it needs.
"""

import errno
import os
import sys

_RENAME, _EXCLUSIVE = ("renameatx_np", 0x4) if sys.platform == "darwin" else ("renameat2", 0x1)
_EXCHANGE = 0x2
_M_ARENA_MAX = -8
_COPYFILE_ACL, _COPYFILE_XATTR = 0x1, 0x4
_ACL = "system.posix_acl_access"


def exit_on_windows(code: int) -> None:
    """End the program with one line of advice, where the system has none of these calls."""
    if sys.platform == "win32":
        advice = "Install it in WSL, which `wsl --install` sets up, and run your agents there too."
        print(f"Memory Doctor does not run on Windows itself. {advice}", file=sys.stderr)
        sys.exit(code)


def user_id() -> int:
    return os.geteuid()


def acts_for(owner: int) -> bool:
    """Whether this process is that user's, or root's."""
    return user_id() in (0, owner)


def user_name() -> str:
    import pwd

    try:
        return pwd.getpwuid(user_id()).pw_name
    except KeyError:  # a container's user often has no account
        return f"uid:{user_id()}"


def groups_of(user: int) -> list[int]:
    import pwd

    try:
        account = pwd.getpwuid(user)
    except KeyError:  # a container's user with no account here usually has a group of the same number
        return [user]
    return os.getgrouplist(account.pw_name, account.pw_gid)


def give_owner(descriptor: int, user: int, group: int) -> None:
    """Give an open file this owner and group, where -1 leaves one as it is."""
    os.fchown(descriptor, user, group)


def open_private(path: str | os.PathLike[str], flags: int) -> int:
    """Open a file. If it is missing, or with `O_EXCL`, create it as 0600 for the owner of its folder."""
    if not flags & os.O_EXCL:
        try:
            return os.open(path, flags)
        except FileNotFoundError:
            pass
    folder, name = _open_folder_of(path)
    try:
        descriptor = os.open(name, flags | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
        _make_private(descriptor, 0o600, folder)
        return descriptor
    except FileExistsError:
        if flags & os.O_EXCL:
            raise
        return os.open(path, flags)
    finally:
        os.close(folder)


def make_private_folder(path: str | os.PathLike[str]) -> None:
    """Create a folder as 0700 for the owner of the one that holds it, or raise `FileExistsError`."""
    folder, name = _open_folder_of(path)
    try:
        os.mkdir(name, 0o700, dir_fd=folder)
        descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
        _make_private(descriptor, 0o700, folder)
        os.close(descriptor)
    finally:
        os.close(folder)


def make_link(path: str | os.PathLike[str], target: str) -> None:
    """Create a symbolic link for the owner of its folder."""
    folder, name = _open_folder_of(path)
    try:
        os.symlink(target, name, dir_fd=folder)
        if user_id() == 0 and (holder := os.fstat(folder)).st_uid != 0:
            os.chown(name, holder.st_uid, holder.st_gid, dir_fd=folder, follow_symlinks=False)
    finally:
        os.close(folder)


def _open_folder_of(path: str | os.PathLike[str]) -> tuple[int, str]:
    folder, name = os.path.split(path)
    return os.open(folder or ".", getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY), name


def _make_private(new: int, mode: int, folder: int) -> None:
    """Set the mode whatever the umask. Root gives away what it has just created, and never what it found."""
    try:
        os.fchmod(new, mode)
        if user_id() == 0 and (holder := os.fstat(folder)).st_uid != 0:
            give_owner(new, holder.st_uid, holder.st_gid)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EINVAL):  # some mounts and containers have fixed owners
            os.close(new)
            raise


def user_behind(home: str | os.PathLike[str]) -> tuple[int, int] | None:
    """The user and group of a home folder, if this process is root's and that folder is another's."""
    found = os.stat(home) if user_id() == 0 and os.path.isdir(home) else None
    return (found.st_uid, found.st_gid) if found and found.st_uid != 0 else None


def copy_attributes(source: int, target: int) -> None:
    """Copy an open file's extended attributes, as far as this user may, and on macOS its access list."""
    from contextlib import suppress

    if sys.platform == "darwin":
        if failure := _call_libc("fcopyfile", source, target, None, _COPYFILE_ACL | _COPYFILE_XATTR):
            raise OSError(failure, os.strerror(failure))
    elif sys.platform == "linux":
        for attribute in set(os.listxattr(source)) - {_ACL}:
            with suppress(PermissionError):
                os.setxattr(target, attribute, os.getxattr(source, attribute))


def acl_of(file: int | str | os.PathLike[str]) -> bytes:
    """A file's access list on Linux, or nothing if its mode says it all."""
    try:
        return os.getxattr(file, _ACL) if sys.platform == "linux" else b""
    except OSError as error:
        if error.errno not in (errno.ENODATA, errno.ENOTSUP):
            raise
        return b""


def set_acl(descriptor: int, acl: bytes) -> bool:
    """Give an open file this access list, or none. Return False where the system has no such lists."""
    if acl_of(descriptor) == acl:
        return True
    if sys.platform == "linux":
        try:
            os.setxattr(descriptor, _ACL, acl) if acl else os.removexattr(descriptor, _ACL)
        except OSError as error:
            if not acl or error.errno != errno.ENOTSUP:
                raise
        else:
            return True
    return False


def is_read_only(folder: os.PathLike[str]) -> bool:
    """Whether the file system that holds this folder is mounted so."""
    return bool(os.statvfs(folder).f_flag & os.ST_RDONLY)


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    """Take the file's `flock`, or return False if another holds it."""
    import fcntl

    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def lock_for_reading(descriptor: int, start: int, size: int) -> None:
    """Take a shared lock on these bytes, or raise `OSError` if a writer holds them."""
    import fcntl

    fcntl.lockf(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB, size, start)


def has_no_writer(descriptor: int) -> bool:
    """Ask for a read lease, which Linux grants only while nobody has the file open for writing."""
    import fcntl
    import signal

    if sys.platform == "linux":
        # A writer that opens the file during the lease causes a signal, and the default one would kill us.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        try:
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return False
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    return True


def flush(descriptor: int) -> None:
    """Force a file's data to disk. On macOS `fsync` stops at the drive's cache, so this asks for more."""
    import fcntl
    from contextlib import suppress

    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):
            fcntl.fcntl(descriptor, full_sync)
            return
    os.fsync(descriptor)


def flush_file_system(folder: os.PathLike[str]) -> bool:
    """Flush all of the file system that holds this folder. Returns False where that cannot be done."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        return _call_libc("syncfs", descriptor) == 0
    finally:
        os.close(descriptor)


def rename(one: str, other: str, parent: int, *, exchange: bool) -> None:
    """Rename within an open folder without replacing anything, or `exchange` two names, atomically."""
    flag = _EXCHANGE if exchange else _EXCLUSIVE
    if failure := _call_libc(_RENAME, parent, os.fsencode(one), parent, os.fsencode(other), flag):
        raise OSError(failure, os.strerror(failure))


def share_one_heap() -> None:
    """Have glibc serve all threads from one heap. Otherwise each of many heaps grows to its own peak."""
    _call_libc("mallopt", _M_ARENA_MAX, 1)


def open_file_limit(wanted: int = 0) -> float:
    """How many files this process may have open, once that is raised towards `wanted`."""
    import resource
    from contextlib import suppress

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < wanted else wanted, hard))
        return open_file_limit()
    return soft if soft >= 0 else float("inf")


def fork_detached(seconds: int) -> int:
    """Like `os.fork`. The child leaves this process's group and pipes, and is killed after so long."""
    import signal

    if child := os.fork():
        return child
    try:
        os.setsid()
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nothing, descriptor)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(seconds)
    except BaseException:  # the child must never go on as its parent
        os._exit(1)
    return 0


def kill_group(leader: int) -> None:
    import signal

    os.killpg(leader, signal.SIGKILL)


def _call_libc(name: str, *arguments: int | bytes | None) -> int:
    """Call a function of the C library, and return 0, or its errno if it returns -1 or is not there."""
    import ctypes

    function = getattr(ctypes.CDLL(None, use_errno=True), name, None)
    if function is None:
        return errno.ENOSYS
    return ctypes.get_errno() if function(*arguments) == -1 else 0


def is_in_background(terminal: int) -> bool:
    """Whether a shell has given this terminal to another job, or has taken it back for its prompt."""
    try:
        return os.tcgetpgrp(terminal) != os.getpgrp()
    except OSError:  # it is not the process's controlling terminal
        return False


def pass_single_keys(terminal: int) -> list[object]:
    """Have a terminal pass on each key at once, without an echo. Returns its settings from before."""
    import termios
    import tty

    settings = termios.tcgetattr(terminal)
    tty.setcbreak(terminal, termios.TCSANOW)
    return settings


def restore_terminal(terminal: int, settings: list[object]) -> None:
    """Put its settings back, and drop what was typed ahead, so that the shell does not get it."""
    import termios
    from contextlib import suppress

    with suppress(termios.error):  # it has hung up
        termios.tcsetattr(terminal, termios.TCSAFLUSH, settings)  # type: ignore[arg-type]


def discard_typed(terminal: int) -> None:
    import termios

    termios.tcflush(terminal, termios.TCIFLUSH)
