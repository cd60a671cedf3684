#!/usr/bin/env python3
"""Compares the merging modes on drivers for real libraries, and prints Markdown tables.

Every run is a process of its own, with one worker. The exit status is 1 if a run failed or lost
paths, or if two modes that finished disagree.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from common import BenchmarkError, execute, find_lodestone, read_summary, run_main
from merging_report import ABLATIONS, MODES, Results, Row, Run, faults, outcome, report
from merging_subjects import Subject, read_drivers, read_others

OPTIONS = ["--capacity=256", "--fuzz=off", "--jobs=1", "--search=dfs", "--max-memory=4G"]
# How long a run may outlast its own time limit before it is ended as a failure.
GRACE_SECONDS = 20
# A run this short is mostly noise, so the median of several is taken.
SHORT_SECONDS, SHORT_REPEATS = 0.25, 5


@dataclass(frozen=True)
class Runner:
    lodestone: Path
    limit: float
    modes: Sequence[str]
    ablations: bool

    def run(self, bitcode: Path, options: Sequence[str], seconds: float) -> Run:
        with tempfile.TemporaryDirectory(prefix="lodestone-bench-") as folder:
            watchdog = [
                "timeout",
                "--verbose",
                "--foreground",
                "-sKILL",
                str(seconds + GRACE_SECONDS),
            ]
            limit = f"--max-time={seconds * 1000:.0f}ms"
            command = [*OPTIONS, *options, limit, f"--output-dir={folder}", str(bitcode)]
            try:
                usage, _ = execute([*watchdog, self.lodestone, "run", *command], statuses=(0, 1))
                summary = read_summary(Path(folder))
            except BenchmarkError as error:
                return Run(0, 0, None, str(error))
        return Run(usage.cpu_seconds, usage.megabytes, summary)

    def median_run(self, bitcode: Path, options: Sequence[str]) -> Run:
        runs = [self.run(bitcode, options, self.limit)]
        if runs[0].finished and runs[0].cpu_seconds < SHORT_SECONDS:
            runs += [self.run(bitcode, options, self.limit) for _ in range(SHORT_REPEATS - 1)]
        median = sorted(runs, key=lambda run: run.cpu_seconds)[len(runs) // 2]
        return next((run for run in runs if not run.finished), median)

    def measure(self, subject: Subject, bitcode: Path) -> Row:
        # Fills the caches of the front end, which would otherwise slow the first mode alone.
        self.run(bitcode, MODES["none"], 0.001)
        runs = {mode: self.median_run(bitcode, MODES[mode]) for mode in self.modes}
        if self.ablations and subject.kind and runs["quantified"].finished:
            runs |= {name: self.median_run(bitcode, ABLATIONS[name]) for name in ABLATIONS}
        progress = ", ".join(f"{mode} {outcome(run)}" for mode, run in runs.items())
        print(f"{subject.name}: {progress}", file=sys.stderr)
        return Row(subject.name, subject.kind, runs)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("subjects", nargs="*", help="names, patterns such as 'apr-*', or kinds (default: all)")
    add("--drivers", action="store_true", help="leave out the subjects that are not drivers")
    add("--modes", default=",".join(MODES), help="default: %(default)s")
    add("--ablations", action="store_true", help="also run quantified without each of its parts")
    add("--seconds", type=float, default=20, help="the limit for each run (default: 20)")
    add("--jobs", type=int, default=1, help="how many runs at once (default: 1)")
    add("--lodestone", type=Path, help="the binary (default: a release build)")
    add("--save", type=Path, metavar="FILE", help="write the raw results as JSON")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--load", type=Path, metavar="FILE", help="only print the tables of saved results")
    instead("--build", type=Path, metavar="DIR", help="only write each subject's bitcode there")
    arguments = parser.parse_intermixed_args()
    arguments.modes = arguments.modes.split(",")
    if unknown := set(arguments.modes) - set(MODES):
        parser.error(f"no such mode: {', '.join(sorted(unknown))}")
    if arguments.ablations and "quantified" not in arguments.modes:
        parser.error("--ablations needs the mode quantified")
    if not arguments.seconds >= 0.001 or arguments.jobs < 1:
        parser.error("--seconds and --jobs must be positive")
    return arguments


def choose(patterns: Sequence[str], only_drivers: bool) -> list[Subject]:
    subjects = read_drivers() + ([] if only_drivers else read_others())

    def matches(subject: Subject, pattern: str) -> bool:
        return fnmatchcase(subject.name, pattern) or subject.kind == pattern

    for pattern in patterns:
        if not any(matches(subject, pattern) for subject in subjects):
            names = ", ".join(subject.name for subject in subjects)
            raise BenchmarkError(f"no subject matches {pattern}; there are {names}")
    return [one for one in subjects if any(matches(one, pattern) for pattern in patterns or ["*"])]


def build(subjects: Sequence[Subject], folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        return [one.build(Path(scratch)).replace(folder / f"{one.name}.bc") for one in subjects]


def benchmark(subjects: Sequence[Subject], arguments: argparse.Namespace) -> Results:
    lodestone = find_lodestone(arguments.lodestone)
    runner = Runner(lodestone, arguments.seconds, arguments.modes, arguments.ablations)
    results = Results(arguments.seconds, [])
    with tempfile.TemporaryDirectory(prefix="lodestone-bench-") as folder:
        bitcodes = build(subjects, Path(folder))
        with ThreadPoolExecutor(arguments.jobs) as pool:
            for row in pool.map(runner.measure, subjects, bitcodes):
                results.rows.append(row)
                # After each subject, so that an interruption loses little.
                if arguments.save:
                    results.save(arguments.save)
    return results


def main() -> int:
    arguments = parse_arguments()
    subjects = choose(arguments.subjects, arguments.drivers)
    if arguments.build:
        build(subjects, arguments.build)
        return 0
    results = Results.load(arguments.load) if arguments.load else benchmark(subjects, arguments)
    print(report(results))
    return int(any(faults(results)))


if __name__ == "__main__":
    run_main(main)
