"""Keeps a cluster's workers supplied with units, and combines what they return.

A unit runs for a slice of time. What is left of it goes back into the folder and is split again,
with all the coverage found since. So long units spread out, and a lost one costs only its slice.
"""

import contextlib
import math
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
from distributed import Client, Future, wait

from . import worker
from .folder import Folder, LodestoneError
from .roster import Roster

cloudpickle.register_pickle_by_value(worker)

# One unit waits behind each that runs, so no worker waits for us.
UNITS_PER_THREAD = 2

# In seconds. Slices grow with the run's age, which bounds the idle time at its end.
SHORTEST_SLICE, LONGEST_SLICE = 0.25, 60.0
AGE_PER_SLICE = 10
POLL = 0.5
# How long we wait after the time limit for the last results.
GRACE = 10.0
# How long we wait for another worker when units fail on all that there are.
PATIENCE = 60.0
# How long a finished result may take to arrive. Its worker may be gone.
LONGEST_FETCH = 120


@dataclass
class Status:
    """Counts what this call has done."""

    threads: int = 0
    units: int = 0
    paths: int = 0


@dataclass(frozen=True)
class Task:
    unit: Path
    seconds: float
    # None if Dask chooses it.
    worker: str | None


def save(file: Path, contents: bytes) -> None:
    try:
        file.write_bytes(contents)
    except OSError as error:
        raise LodestoneError(f"cannot write {file}: {error.strerror}") from error


class Driver:
    def __init__(
        self, client: Client, folder: Folder, terms: worker.Terms, roster: Roster, scratch: Path
    ) -> None:
        self.client, self.folder, self.terms, self.scratch = client, folder, terms, scratch
        self.roster = roster
        self.status = Status()
        self.started = time.monotonic()
        self.shortest_slice = SHORTEST_SLICE
        self.running: dict[Future[worker.Explored | None], Task] = {}
        self.may_have_work = True

    def run(self, on_status: Callable[[Status], None]) -> None:
        while time.time() < self.terms.deadline + GRACE:
            self.update_workers()
            on_status(self.status)
            wants_units = self.may_have_work and time.time() < self.terms.deadline
            if wants_units and self.roster.can_take_units():
                self.supply()
            elif wants_units and not self.running:
                time.sleep(POLL)
                continue
            if not self.running:
                break
            self.collect()
        if time.time() >= self.terms.deadline:
            self.roster.check(patience=0)

    @contextlib.contextmanager
    def scheduler(self) -> Iterator[None]:
        """Around calls of Dask, which has many kinds of error for a scheduler that is gone."""
        try:
            if self.client.status != "running":
                raise ConnectionError("the connection was closed")
            yield
        except Exception as error:
            cause = str(error) or type(error).__name__
            raise LodestoneError(f"lost the scheduler: {cause}") from error

    def update_workers(self) -> None:
        with self.scheduler():
            threads = self.client.nthreads()
        self.roster.update(threads)
        self.status.threads = sum(self.roster.usable.values())
        for future, task in list(self.running.items()):
            if task.worker and task.worker not in self.roster.usable:
                # The folder still has its work.
                del self.running[future]
                task.unit.unlink()
                self.may_have_work = True

    def supply(self) -> None:
        room = UNITS_PER_THREAD * max(self.status.threads, 1) - len(self.running)
        if room <= 0:
            return
        into = Path(tempfile.mkdtemp(dir=self.scratch))
        units = self.folder.split(room, into, [task.unit for task in self.running.values()])
        self.may_have_work = False
        seconds = self.shortest_slice
        # With too few units to go round, they must come back soon to be split.
        if len(self.running) + len(units) >= self.status.threads:
            age = time.monotonic() - self.started
            seconds = max(seconds, min(age / AGE_PER_SLICE, LONGEST_SLICE))
        terms = self.terms._replace(seconds=seconds)

        # Dask sends code only when plain pickle fails, as it does on a local function.
        def explore_unit(unit: bytes) -> worker.Explored | None:
            return worker.explore_unit(unit, terms)

        for unit in units:
            address = self.roster.choose(task.worker for task in self.running.values())
            # As an argument the unit stays with the scheduler, which can give it to another worker.
            contents = unit.read_bytes()
            with self.scheduler():
                future = self.client.submit(explore_unit, contents, workers=address, pure=False)
            self.running[future] = Task(unit, seconds, address)

    def collect(self) -> None:
        with self.scheduler(), contextlib.suppress(TimeoutError, CancelledError):
            wait(list(self.running), timeout=POLL, return_when="FIRST_COMPLETED")
        finished: dict[Task, worker.Explored] = {}
        tasks = {future: self.running.pop(future) for future in list(self.running) if future.done()}
        for future, task in tasks.items():
            self.may_have_work = True
            if explored := self.fetch(future, task):
                save(task.unit, explored.result)
                finished[task] = explored
        if finished:
            self.combine(finished)
        for task in tasks.values():
            task.unit.unlink()

    def fetch(self, future: "Future[worker.Explored | None]", task: Task) -> worker.Explored | None:
        try:
            explored: worker.Explored | None = future.result(LONGEST_FETCH)
        except Exception as error:
            # Such a unit says nothing about its worker.
            if not future.cancelled():
                cause = str(error) or type(error).__name__
                self.roster.note_failure(task.worker, cause)
            return None
        return explored

    def combine(self, finished: dict[Task, worker.Explored]) -> None:
        try:
            self.folder.combine(task.unit for task in finished)
        except LodestoneError as error:
            refused = next((task for task in finished if str(task.unit) in str(error)), None)
            if not refused:
                raise
            cause = str(error).replace(str(refused.unit), "its result")
            self.roster.note_failure(refused.worker, cause)
            self.combine({task: one for task, one in finished.items() if task != refused})
            return
        for task, explored in finished.items():
            self.roster.note_success(task.worker)
            self.status.units += 1
            self.status.paths += explored.paths
            if not explored.advanced:
                self.shortest_slice = max(self.shortest_slice, 2 * task.seconds)


def explore(
    client: Client,
    folder: str | os.PathLike[str],
    *,
    max_time: float | None = None,
    max_memory: str | None = None,
    lodestone: str = "lodestone",
    patience: float = PATIENCE,
    on_status: Callable[[Status], None] = lambda _: None,
) -> None:
    """Goes on with the run in an output folder, until it is done or `max_time` seconds are over.

    `max_memory` is for each unit, such as "4G". `lodestone` is the command, here and on the
    workers. A worker on which units fail is left out. If only such workers are there for
    `patience` seconds, or the scheduler is lost, this raises a `LodestoneError`. The folder gets a
    summary even then, and after a KeyboardInterrupt.
    """
    target = Folder(Path(folder), lodestone)
    deadline = math.inf if max_time is None else time.time() + max_time
    with tempfile.TemporaryDirectory(prefix="lodestone-") as scratch:
        terms = worker.Terms(lodestone, SHORTEST_SLICE, deadline, max_memory)
        driver = Driver(client, target, terms, Roster(patience), Path(scratch))
        try:
            driver.run(on_status)
        except (KeyboardInterrupt, LodestoneError):
            # If the folder itself is the trouble, the first error says so.
            with contextlib.suppress(LodestoneError):
                target.summarise()
            raise
        finally:
            # Dask cancels the futures that nobody holds.
            driver.running.clear()
    target.summarise()
