#!/usr/bin/env python3
"""Runs the subjects of the benchmarks under `--cross-check`.

The exit status is 1 if the SMT solver denied a claim.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cover_libraries
import coverage_programs
from common import execute, find_lodestone, print_header, row, run_main
from merging_subjects import read_drivers, read_others
from speed_subjects import build, read_subjects

TALLY = re.compile(r"Cross-check: ([\d,]+) claims? confirmed, ([\d,]+) undecided")

# Each subject's name, and the subcommand with its inputs.
Subjects = Iterator[tuple[str, list[str | Path]]]


def of_speed(_lodestone: Path, work: Path) -> Subjects:
    for name, subject in read_subjects().items():
        yield name, ["run", build(subject, work / name)]


def of_merging(_lodestone: Path, work: Path) -> Subjects:
    for subject in read_drivers() + read_others():
        folder = Path(tempfile.mkdtemp(dir=work))
        yield subject.name, ["run", subject.build(folder), "--merge=quantified"]


def of_cover(_lodestone: Path, _work: Path) -> Subjects:
    for name in cover_libraries.LIBRARIES:
        yield name, ["cover", *cover_libraries.inputs(name)]


def of_programs(lodestone: Path, work: Path) -> Subjects:
    for program in coverage_programs.PROGRAMS:
        coverage_programs.build(program.package, lodestone, work)
        executable = work / program.package / program.executable
        arguments = [*program.arguments, *coverage_programs.WORKLOAD.split()]
        yield f"{program.package} {program.name}", ["run", executable, "--", *arguments]


BENCHMARKS = {"speed": of_speed, "merging": of_merging, "cover": of_cover, "programs": of_programs}


def check(lodestone: Path, name: str, command: list[str | Path], seconds: float) -> bool:
    with tempfile.TemporaryDirectory(prefix="lodestone-bench-") as folder:
        options = ["--cross-check", "-j1", f"--max-time={seconds}", f"--output-dir={folder}"]
        _, output = execute([lodestone, command[0], *options, *command[1:]], (0, 1, 3))
    if tally := TALLY.search(output):
        print(row([name, *tally.groups()]), flush=True)
    else:
        print(f"error: {name}: {output[-2000:]}", file=sys.stderr)
    return bool(tally)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmarks", nargs="*", help=f"of {', '.join(BENCHMARKS)} (default: all)")
    parser.add_argument("--seconds", type=float, default=60, help="the limit for each run")
    parser.add_argument("--work", type=Path, help="the folder for builds, which are then kept")
    parser.add_argument("--lodestone", type=Path, help="the binary (default: a release build)")
    arguments = parser.parse_args()
    if unknown := set(arguments.benchmarks) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")
    lodestone = find_lodestone(arguments.lodestone)
    print_header(["Subject", "Confirmed", "Undecided"])
    with tempfile.TemporaryDirectory(prefix="lodestone-bench-") as scratch:
        work = (arguments.work or Path(scratch)).absolute()
        work.mkdir(parents=True, exist_ok=True)
        agreed = [
            check(lodestone, name, command, arguments.seconds)
            for benchmark in arguments.benchmarks or BENCHMARKS
            for name, command in BENCHMARKS[benchmark](lodestone, work)
        ]
    return int(not all(agreed))


if __name__ == "__main__":
    run_main(main)
