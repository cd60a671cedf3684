"""Runs a command on one core, and limits it by the CPU time of its whole process tree."""

import contextlib
import math
import os
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from common import BenchmarkError

TICKS = os.sysconf("SC_CLK_TCK")
# After SIGINT a tool has this much CPU time to write its results.
GRACE_SECONDS = 10
LONGEST_STALL_SECONDS = 300
PARENT, CPU_TIMES, CURRENT_CORE = 1, slice(11, 15), 36


def status_fields(process: int) -> list[bytes]:
    """Those after the command's name, which may hold spaces."""
    return Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()


def tree_seconds(root: int) -> dict[int, float]:
    """The CPU time of a process and of each descendant, with that of their finished children."""
    children: dict[int, list[int]] = {}
    seconds = {}
    for process in sorted(int(name) for name in os.listdir("/proc") if name.isdigit()):
        with contextlib.suppress(OSError):
            fields = status_fields(process)
            children.setdefault(int(fields[PARENT]), []).append(process)
            seconds[process] = sum(map(int, fields[CPU_TIMES])) / TICKS
    tree = [root]
    for process in tree:
        tree += children.get(process, [])
    return {process: seconds.get(process, 0) for process in tree}


def set_up_child() -> None:
    # A shell's background job ignores SIGINT, and its children would too.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Waking a process on another core would cost a fork server more than many inputs do.
    os.sched_setaffinity(0, {int(status_fields(os.getpid())[CURRENT_CORE])})


class MeteredProcess:
    def __init__(self, command: Sequence[str | Path], log: Path) -> None:
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                command,
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                preexec_fn=set_up_child,
            )
        self.seconds = 0.0
        # Looking at /proc is not free, so it gets rarer once the command has outlived its start.
        self.pause = 0.02

    @property
    def is_running(self) -> bool:
        return self.process.returncode is None

    def run_until(self, seconds: float, deadline: float = math.inf) -> None:
        """Returns when the tree has used so much CPU time in all, or the command has ended."""
        progressed = time.monotonic()
        while self.is_running and self.seconds < seconds and time.monotonic() < deadline:
            time.sleep(min(self.pause, max(0.1, seconds - self.seconds)))
            self.pause = min(2 * self.pause, 1)
            ended, status, usage = os.wait4(self.process.pid, os.WNOHANG)
            if ended:
                self.process.returncode = os.waitstatus_to_exitcode(status)
                used = usage.ru_utime + usage.ru_stime
            else:
                used = sum(tree_seconds(self.process.pid).values())
            if used > self.seconds:
                self.seconds, progressed = used, time.monotonic()
            elif time.monotonic() - progressed > LONGEST_STALL_SECONDS:
                raise BenchmarkError("the tool has stopped using the processor")

    @contextlib.contextmanager
    def killing_tree_afterwards(self) -> Iterator[None]:
        # A handle still names its process when that is orphaned, and never names another.
        handles = []
        for process in tree_seconds(self.process.pid):
            with contextlib.suppress(ProcessLookupError):
                handles.append(os.pidfd_open(process))
        try:
            yield
        finally:
            for handle in handles:
                with contextlib.suppress(ProcessLookupError):
                    signal.pidfd_send_signal(handle, signal.SIGKILL)
                os.close(handle)

    def interrupt(self) -> None:
        if self.is_running:
            # AFL++ may leave a stopped child behind.
            with self.killing_tree_afterwards():
                os.kill(self.process.pid, signal.SIGINT)
                # libFuzzer's handler of the signal can deadlock.
                self.run_until(self.seconds + GRACE_SECONDS, time.monotonic() + 3 * GRACE_SECONDS)

    def kill(self) -> None:
        if self.is_running:
            with self.killing_tree_afterwards():
                self.process.kill()
                self.process.wait()
