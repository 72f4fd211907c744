"""Holds single threads of a running program still, as a stalled disk or viewer would."""

import contextlib
import ctypes
import os
from pathlib import Path

import pytest

from program import wait_until

DETACH, SEIZE, INTERRUPT = 17, 0x4206, 0x4207
ANY_THREAD = 0x40000000
libc = ctypes.CDLL(None, use_errno=True)


def threads_named(process, name):
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    return [int(task.name) for task in tasks if read(task / "comm") == name]


def read(path):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return path.read_text().strip()


def stop_while_waiting(thread):
    """Anywhere else, it might be inside malloc, and hold a lock that is not the program's."""
    if libc.ptrace(SEIZE, thread, None, None) != 0:
        pytest.skip(f"ptrace is not allowed here: {os.strerror(ctypes.get_errno())}")
    libc.ptrace(INTERRUPT, thread, None, None)
    os.waitpid(thread, ANY_THREAD)
    # The first argument of a futex call is an address, and the second tells waiting from waking.
    call = read(Path(f"/proc/{thread}/syscall")).split()
    is_waiting = call[0] != "-1" and len(call) > 3 and is_wait(int(call[0]), int(call[2], 16))
    if not is_waiting:
        libc.ptrace(DETACH, thread, None, None)
    return is_waiting


def is_wait(number, operation):
    futex, sleep, poll = {"x86_64": (202, 230, 7), "aarch64": (98, 115, 73)}[os.uname().machine]
    return number in (sleep, poll) or (number == futex and operation & 0x7F in (0, 9))


@contextlib.contextmanager
def frozen(process, name):
    threads = threads_named(process, name)
    assert threads, f"no thread is named {name}"
    with contextlib.ExitStack() as thaw:
        for thread in threads:
            wait_until(lambda thread=thread: stop_while_waiting(thread))
            thaw.callback(libc.ptrace, DETACH, thread, None, None)
        yield
