#!/usr/bin/env python3
"""Runs the subjects of the speed and merging benchmarks under `--cross-check`.

The exit status is 1 if the SMT solver denied a claim.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from merging_subjects import read_drivers, read_others
from speed import BenchmarkError, build, build_lodestone, execute, print_header, read_subjects, row

TALLY = re.compile(r"Cross-check: ([\d,]+) claims? confirmed, ([\d,]+) undecided")


def runs(lodestone: Path, seconds: float) -> Iterator[tuple[str, str]]:
    """Each subject's name, and what its run printed."""
    plain: list[tuple[str, Callable[[Path], Path], str]] = [
        (name, partial(build, one), "auto") for name, one in read_subjects().items()
    ]
    merged = [(one.name, one.build, "quantified") for one in read_drivers() + read_others()]
    for name, make, mode in [*plain, *merged]:
        with tempfile.TemporaryDirectory(prefix="lodestone-bench-") as folder:
            options = ["--cross-check", "-j1", f"--merge={mode}", f"--max-time={seconds}"]
            command = [str(make(Path(folder))), *options, f"--output-dir={folder}/results"]
            yield name, execute([lodestone, "run", *command], (0, 1, 3))[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="the limit for each run")
    parser.add_argument("--lodestone", type=Path, help="the binary (default: a release build)")
    arguments = parser.parse_args()
    print_header(["Subject", "Confirmed", "Undecided"])
    failed = False
    for name, output in runs(
        (arguments.lodestone or build_lodestone()).absolute(), arguments.seconds
    ):
        if tally := TALLY.search(output):
            print(row([name, *tally.groups()]), flush=True)
        else:
            print(f"error: {name}: {output[-2000:]}", file=sys.stderr)
            failed = True
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (BenchmarkError, OSError) as error:
        sys.exit(f"error: {error}")
