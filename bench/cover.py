#!/usr/bin/env python3
"""Covers libraries from Debian's sources with no driver, and checks natively all that comes of it.

It replays the cases and the bugs' programs, and builds and runs the unit tests.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from common import ROOT, BenchmarkError, execute, read_summary
from cover_libraries import LIBRARIES, fetch, inputs
from cover_tests import CLANG, Suite

HEADS = {
    "paths": ["Paths", "Covered", "Infeasible", "Seconds", "MB", "Replay"],
    "bugs": ["Functions", "Bugs", "Doubtful", "Lines of output"],
    "tests": ["Tests", "gcc", "clang", "Edited", "Lines", "Mutants caught"],
}


def cover(name: str, lodestone: Path, max_time: str, results: Path) -> dict[str, list[str]]:
    command: list[str | Path] = [
        lodestone,
        "cover",
        *inputs(name),
        f"--max-time={max_time}",
        "-o",
        results,
    ]
    usage, output = execute(command, statuses=(0, 1))
    _, replayed = execute([lodestone, "replay", results], statuses=(0, 1))
    summary = read_summary(results)
    paths, interface = summary["marker_paths"], summary["interface"]
    return {
        "paths": [
            f"{paths['total']:,}",
            f"{paths['covered'] / paths['total']:.1%}",
            f"{paths['infeasible']:,}",
            f"{usage.seconds:.0f}",
            f"{usage.megabytes:.0f}",
            " ".join(line for line in replayed.splitlines() if line.startswith("Replayed")),
        ],
        "bugs": [
            str(interface["functions"]),
            str(sum(bug["reached_from"] == "interface" for bug in summary["bugs"])),
            str(len(interface["doubtful"])),
            str(len(output.splitlines())),
        ],
    }


def unit_tests(name: str, results: Path, mutants: int) -> list[str]:
    count = read_summary(results)["interface"]["unit_tests"]
    with tempfile.TemporaryDirectory() as scratch:
        suite = Suite(LIBRARIES[name], fetch(name), results / "unit-tests", Path(scratch))
        passes = [suite.passes("CC=gcc"), suite.passes(f"CC={CLANG}"), suite.passes_after_edits()]
        lines = suite.lines()
        runs = [is_run for own in lines.values() for is_run in own.values()]
        row = [f"{count:,}", *("pass" if it else "FAIL" for it in passes)]
        # A library may have all its code in a header.
        if not (runs and passes[0]):
            return [*row, "", ""]
        return [
            *row,
            f"{sum(runs) / len(runs):.1%}",
            f"{suite.caught(lines, mutants)} of {mutants}",
        ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", help=f"of {', '.join(LIBRARIES)}; by default all")
    parser.add_argument("--lodestone", type=Path, default=ROOT / "target/release/lodestone")
    parser.add_argument("--max-time", default="2min")
    parser.add_argument("--mutants", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="a folder for the results, to read the bugs in")
    arguments = parser.parse_args()
    if unknown := set(arguments.libraries) - set(LIBRARIES):
        parser.error(f"there is no library {', '.join(sorted(unknown))}")

    tables = {
        key: [["Library", *heads], ["---"] * (len(heads) + 1)] for key, heads in HEADS.items()
    }
    try:
        for name in arguments.libraries or LIBRARIES:
            with tempfile.TemporaryDirectory() as temporary:
                results = Path(arguments.keep or temporary, name).resolve()
                rows = cover(name, arguments.lodestone, arguments.max_time, results)
                rows["tests"] = unit_tests(name, results, arguments.mutants)
            print(name, rows, file=sys.stderr, flush=True)
            for key, row in rows.items():
                tables[key].append([name + " (held out)" * LIBRARIES[name].is_held_out, *row])
    except (BenchmarkError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    for table in tables.values():
        print(*(f"| {' | '.join(row)} |" for row in table), "", sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
