"""What runs on a worker. Dask sends this code along, so it imports nothing from the package."""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from distributed import get_worker

# In seconds. A unit that takes this much longer than twice its slice is taken to hang.
LONGEST_OVERRUN = 300


class Terms(NamedTuple):
    lodestone: str
    seconds: float
    # In seconds since 1970. A unit may wait in a queue for a long time before it starts.
    deadline: float
    max_memory: str | None


class Explored(NamedTuple):
    result: bytes
    paths: int
    advanced: bool


def memory_option(terms: Terms) -> list[str]:
    """By default, three quarters of one thread's share of the worker's limit."""
    if terms.max_memory:
        return [f"--max-memory={terms.max_memory}"]
    worker = get_worker()
    limit = worker.memory_manager.memory_limit
    return [f"--max-memory={limit * 3 // 4 // worker.state.nthreads >> 10}K"] if limit else []


def explore_unit(unit: bytes, terms: Terms) -> Explored | None:
    """Returns None if the deadline has passed."""
    seconds = min(terms.seconds, terms.deadline - time.time())
    if seconds < 0.001:
        return None
    with tempfile.TemporaryDirectory(dir=get_worker().local_directory) as scratch:
        given, result = Path(scratch, "unit"), Path(scratch, "result")
        given.write_bytes(unit)
        options = ["--jobs=1", f"--max-time={seconds:.3f}", *memory_option(terms)]
        done = subprocess.run(
            [terms.lodestone, "unit", "explore", given, "--output", result, *options],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=2 * seconds + LONGEST_OVERRUN,
        )
        if done.returncode != 0:
            said = done.stderr.strip().removeprefix("error: ")
            raise RuntimeError(said or f"{terms.lodestone} ended with status {done.returncode}")
        account = json.loads(done.stdout)
        return Explored(result.read_bytes(), account["paths"], account["advanced"])
