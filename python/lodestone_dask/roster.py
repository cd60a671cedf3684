"""Which of a cluster's workers get units."""

import math
import sys
import time
from collections import Counter
from collections.abc import Iterable

from .folder import LodestoneError

# One failure may be chance, such as a process that was killed for its memory.
FAILURES_IN_A_ROW = 3


class Roster:
    """Dask places the units until one fails. From then on each goes to a worker that we name.

    Dask does not say where a task failed, and would favour a worker that fails fast, since it is
    always idle.
    """

    def __init__(self, patience: float) -> None:
        self.patience = patience
        # The threads of each worker that is there and is not left out.
        self.usable: dict[str, int] = {}
        self.failures: Counter[str] = Counter()
        self.last_failure: str | None = None
        # Since when there are only workers that are left out.
        self.stuck_since = math.inf

    def update(self, threads: dict[str, int]) -> None:
        """Takes the workers that are there now. Raises an error if none has worked for too long."""
        self.usable = {
            address: count
            for address, count in threads.items()
            if self.failures[address] < FAILURES_IN_A_ROW
        }
        is_stuck = bool(threads) and not self.usable
        self.stuck_since = min(self.stuck_since, time.monotonic()) if is_stuck else math.inf
        self.check(self.patience)

    def check(self, patience: float) -> None:
        if self.last_failure and time.monotonic() - self.stuck_since >= patience:
            raise LodestoneError(f"units fail on every worker: {self.last_failure}")

    def can_take_units(self) -> bool:
        return bool(self.usable) or not self.last_failure

    def choose(self, placed: Iterable[str | None]) -> str | None:
        """The worker for one more unit, given those of the others. None leaves it to Dask."""
        if not self.last_failure:
            return None
        load = Counter(placed)
        return min(self.usable, key=lambda address: load[address] / self.usable[address])

    def note_success(self, address: str | None) -> None:
        if address in self.usable:
            del self.failures[address]

    def note_failure(self, address: str | None, cause: str) -> None:
        self.last_failure = cause
        if address:
            self.failures[address] += 1
            if self.failures[address] == FAILURES_IN_A_ROW:
                print(f"warning: leaving out the worker {address}: {cause}", file=sys.stderr)
