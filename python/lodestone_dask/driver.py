"""Keeps a cluster's workers supplied with units, and combines what they return.

A unit runs for a slice of time. What is left of it goes back into the folder and is split again,
with all the coverage found since. So long units spread out, and a lost one costs only its slice.
"""

import math
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
from distributed import Client, Future, wait

from . import worker
from .folder import Folder, LodestoneError

cloudpickle.register_pickle_by_value(worker)

# One unit waits behind each that runs, so no worker waits for us.
UNITS_PER_THREAD = 2
RETRIES = 3

# In seconds. Slices grow with the run's age, which bounds the idle time at its end.
SHORTEST_SLICE, LONGEST_SLICE = 0.25, 60.0
AGE_PER_SLICE = 10
POLL = 0.5
# How long we wait after the time limit for the last results.
GRACE = 10.0


@dataclass
class Status:
    """Counts what this call has done."""

    threads: int = 0
    units: int = 0
    paths: int = 0


class Driver:
    def __init__(self, client: Client, folder: Folder, terms: worker.Terms, scratch: Path) -> None:
        self.client, self.folder, self.terms, self.scratch = client, folder, terms, scratch
        self.status = Status()
        self.started = time.monotonic()
        self.shortest_slice = SHORTEST_SLICE
        # Each future's unit, and its slice.
        self.running: dict[Future[worker.Explored | None], tuple[Path, float]] = {}
        self.may_have_work = True

    def run(self, on_status: Callable[[Status], None]) -> None:
        while time.time() < self.terms.deadline + GRACE:
            self.status.threads = sum(self.client.nthreads().values())
            on_status(self.status)
            if self.may_have_work and time.time() < self.terms.deadline:
                self.supply()
            if not self.running:
                return
            self.collect()

    def supply(self) -> None:
        room = UNITS_PER_THREAD * max(self.status.threads, 1) - len(self.running)
        if room <= 0:
            return
        into = Path(tempfile.mkdtemp(dir=self.scratch))
        units = self.folder.split(room, into, [unit for unit, _ in self.running.values()])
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
            # As an argument the unit stays with the scheduler, which can give it to another worker.
            future = self.client.submit(
                explore_unit, unit.read_bytes(), retries=RETRIES, pure=False
            )
            self.running[future] = (unit, seconds)

    def collect(self) -> None:
        try:
            wait(list(self.running), timeout=POLL, return_when="FIRST_COMPLETED")
        except TimeoutError:
            return
        results, failure = [], None
        for future in [future for future in self.running if future.done()]:
            unit, seconds = self.running.pop(future)
            try:
                explored = future.result()
            except Exception as error:
                failure = error
                continue
            if explored:
                unit.write_bytes(explored.result)
                results.append(unit)
                self.status.units += 1
                self.status.paths += explored.paths
                if not explored.advanced:
                    self.shortest_slice = max(self.shortest_slice, 2 * seconds)
        self.folder.combine(results)
        for result in results:
            result.unlink()
        if failure:
            raise LodestoneError(f"a unit failed on the cluster: {failure}") from failure
        self.may_have_work = True


def explore(
    client: Client,
    folder: str | os.PathLike[str],
    *,
    max_time: float | None = None,
    max_memory: str | None = None,
    lodestone: str = "lodestone",
    on_status: Callable[[Status], None] = lambda _: None,
) -> None:
    """Goes on with the run in an output folder, until it is done or `max_time` seconds are over.

    `max_memory` is for each unit, such as "4G". `lodestone` is the command, here and on the
    workers. The folder gets a summary, also after a KeyboardInterrupt.
    """
    target = Folder(Path(folder), lodestone)
    deadline = math.inf if max_time is None else time.time() + max_time
    with tempfile.TemporaryDirectory(prefix="lodestone-") as scratch:
        terms = worker.Terms(lodestone, SHORTEST_SLICE, deadline, max_memory)
        driver = Driver(client, target, terms, Path(scratch))
        try:
            driver.run(on_status)
        except KeyboardInterrupt:
            target.summarise()
            raise
        finally:
            # Dask cancels the futures that nobody holds.
            driver.running.clear()
    target.summarise()
