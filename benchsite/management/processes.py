"""Child processes that end when we do."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence

from django.conf import settings

PR_SET_PDEATHSIG = 1
# Else every thread gets a heap of its own, and every CPU a thread for matrices that we never use.
LEAN = {"MALLOC_ARENA_MAX": "1", "OPENBLAS_NUM_THREADS": "1"}
WORKER = ("benchsite", "worker")


def _end_with_parent() -> None:
    """Has the kernel end this child with its parent, so that no SIGKILL leaves a port held."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


class Child:
    """A Python module, run as a child process. It inherits the file descriptors in `keep_open`."""

    def __init__(self, module_and_arguments: Sequence[str], keep_open: Sequence[int] = ()) -> None:
        self.argv = [sys.executable, "-m", *module_and_arguments]
        self.keep_open = keep_open
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(
            self.argv,
            cwd=settings.ROOT,
            env=LEAN | os.environ | {"BENCHSITE_HOME": str(settings.HOME)},
            stdin=subprocess.DEVNULL,
            stdout=sys.__stderr__,
            pass_fds=self.keep_open,
            process_group=0,  # Ctrl-C comes to us, and we pass it on once
            preexec_fn=_end_with_parent,
        )

    @property
    def ended(self) -> bool:
        return self.process.poll() is not None


def stop(*children: Child) -> None:
    """Asks the children to end, and kills any that has not after ten seconds."""
    for child in children:
        child.process.terminate()
    for child in children:
        try:
            child.process.wait(10)
        except subprocess.TimeoutExpired:
            os.killpg(child.process.pid, signal.SIGKILL)
            child.process.wait()


def told_to_stop() -> threading.Event:
    """An event that is set by Ctrl-C, by SIGTERM, or when the terminal closes."""
    event = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not under_nohup:
            signal.signal(number, lambda *_: event.set())
    return event
