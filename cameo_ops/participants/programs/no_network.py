"""Runs a program without a network, on Linux: `python3 no_network.py PROGRAM ARGUMENT...`

The program gets a network namespace that holds only a loopback interface of its own. The machine's Unix sockets are
covered too, since a daemon such as Docker's would reach the network for it. If that fails, the program is not started.

This file is copied to clusters, so it needs nothing but the standard library of an old Python 3.
"""

import ctypes
import errno
import fcntl
import os
import re
import signal
import socket
import stat
import struct
import sys
from contextlib import suppress
from pathlib import Path

NOT_ISOLATED, NOT_STARTED = 125, 127  # exit statuses

_CLONE_NEWNS, _CLONE_NEWUSER, _CLONE_NEWNET = 0x20000, 0x10000000, 0x40000000
_MS_BIND, _MS_REC, _MS_SLAVE = 0x1000, 0x4000, 0x80000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_HARMLESS_SOCKET = re.compile(r"/(nvidia[^/]*|nscd|nslcd|sss|userdb)/")  # the GPU's driver, and the names of users


def cut_off() -> None:
    """Take the network from this process and its children. Raises OSError where the system does not allow it."""
    if sys.platform != "linux":
        raise OSError("only Linux has network namespaces")
    sockets = _sockets()
    _enter_namespaces()
    _call("mount", None, b"/", None, ctypes.c_ulong(_MS_REC | _MS_SLAVE), None)  # so that no other process sees ours
    for path in sockets:
        with suppress(FileNotFoundError):
            _call("mount", b"/dev/null", os.fsencode(path), None, ctypes.c_ulong(_MS_BIND), None)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as control:  # a program's workers talk over loopback
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def _enter_namespaces() -> None:
    """Enter new network and mount namespaces. An ordinary user needs a user namespace too, and keeps its ids."""
    with suppress(PermissionError):
        _call("unshare", _CLONE_NEWNET | _CLONE_NEWNS)
        return
    user, group = os.geteuid(), os.getegid()
    _call("unshare", _CLONE_NEWUSER | _CLONE_NEWNET | _CLONE_NEWNS)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _sockets() -> "set[str]":
    """The Unix sockets to hide: those bound in this network namespace, and those handed to a container as mounts."""
    bound = [line.split(None, 7)[-1] for line in _lines("/proc/net/unix")]
    mounts = [line.split() for line in _lines("/proc/self/mountinfo")]
    mounted = [words[4] for words in mounts if words[3] != "/"]  # a whole file system is no socket, and may hang
    sockets = set()
    for path in (path for path in bound + mounted if path.startswith("/")):
        with suppress(OSError):  # gone, or out of this user's reach
            if stat.S_ISSOCK(Path(path).stat().st_mode) and not _HARMLESS_SOCKET.search(path):
                sockets.add(os.path.realpath(path))
    return sockets


def _lines(path: str) -> "list[str]":
    return os.fsdecode(Path(path).read_bytes()).splitlines()


def _call(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        number = ctypes.get_errno()
        cause = "no further namespace is allowed" if number == errno.ENOSPC else os.strerror(number)
        raise OSError(number, f"{function}: {cause}")


def main(command: "list[str]") -> int:
    """Become the command, without a network. With no command, only try whether the machine allows that."""
    try:
        cut_off()
    except OSError as error:
        print(f"this machine cannot run a program without network ({error.strerror or error})", file=sys.stderr)
        return NOT_ISOLATED
    if not command:
        return 0
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return NOT_STARTED


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
