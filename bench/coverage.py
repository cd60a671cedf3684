#!/usr/bin/env python3
"""Explores programs of coreutils and busybox, and measures their line coverage.

If a `klee` is on PATH, it explores coreutils too. Only the program's own source file is counted.
"""

import argparse
import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import coverage_klee
from common import ROOT, find_klee, read_summary, run_main
from coverage_programs import PACKAGES, PROGRAMS, WORKLOAD, Program, build, execute

COLUMNS = [
    "Program",
    "Lines",
    "Run",
    "KLEE",
    "Paths",
    "Tests that replay",
    "Bugs that replay",
    "Gaps",
]


def count_lines(program: Program, work: Path, replay: Callable[[Path], object]) -> tuple[int, int]:
    """Replays tests on the program's gcov build, and returns the lines run and all lines."""
    folder = work / f"{program.package}-gcov"
    for counts in folder.rglob("*.gcda"):
        counts.unlink()
    replay(folder / program.executable)
    reports = execute(["gcov", "--json-format", "--stdout", *folder.rglob("*.gcda")], folder).stdout
    files = [file for report in reports.splitlines() for file in json.loads(report)["files"]]
    lines = [line for file in files if file["file"] == program.source for line in file["lines"]]
    run = {line["line_number"] for line in lines if line["count"]}
    return len(run), len({line["line_number"] for line in lines})


def explore(program: Program, lodestone: Path, work: Path, seconds: int) -> Path:
    results = work / "results" / f"{program.package}-{program.name}"
    shutil.rmtree(results, ignore_errors=True)
    results.parent.mkdir(exist_ok=True)
    executable = work / program.package / program.executable
    options = ["-j1", f"--max-time={seconds}s", "--max-memory=2G", f"--output-dir={results}"]
    arguments = [*program.arguments, *WORKLOAD.split()]
    execute([lodestone, "run", executable, *options, "--", *arguments], work, (0, 1))
    return results


def findings(lodestone: Path, results: Path) -> list[str]:
    """The paths, the tests and bugs that a sanitized build confirms, and the gaps."""
    summary = read_summary(results)
    replay = execute([lodestone, "replay", results, "-j1"], results, (0, 1))
    (results / "replay.txt").write_text(replay.stdout)
    differing = set(re.findall(r"(test\d+\.ktest): differs", replay.stdout))
    confirmed = sum(bug["test"] not in differing for bug in summary["bugs"])
    return [
        f"{sum(summary['paths'].values()):,}",
        f"{summary['tests'] - len(differing)} of {summary['tests']}",
        f"{confirmed} of {len(summary['bugs'])}",
        ", ".join(sorted({gap["reason"] for gap in summary["gaps"]})),
    ]


def measure(program: Program, klee: Path | None, options: argparse.Namespace) -> Counter[str]:
    """Prints a row of the table, and returns its counts of lines."""
    work, lodestone = options.work, options.lodestone
    results = explore(program, lodestone, work, options.seconds)
    replay = [lodestone, "replay", results, "-j1", "--executable"]
    run, lines = count_lines(program, work, lambda built: execute([*replay, built], work, (0, 1)))
    counts = Counter(Lines=lines, Run=run)
    if klee and program.package == "coreutils":
        tests = coverage_klee.explore(klee, program, work, options.klee_seconds)
        counts["KLEE"], _ = count_lines(
            program, work, lambda built: coverage_klee.replay(klee, tests, built)
        )
    print_row(f"{program.package} {program.name}", counts, findings(lodestone, results))
    return counts


def print_row(name: str, counts: Counter[str], others: list[str]) -> None:
    shares = [
        f"{counts[tool]} ({counts[tool] / counts['Lines']:.0%})" if counts[tool] else ""
        for tool in ["Run", "KLEE"]
    ]
    print("|", " | ".join([name, str(counts["Lines"]), *shares, *others]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "work", type=Path, help="the folder for builds, which are kept, and results"
    )
    parser.add_argument("programs", nargs="*", help="programs or packages (default: all)")
    parser.add_argument("--seconds", type=int, default=60, help="the time for each program")
    parser.add_argument("--klee-seconds", type=int, default=600, help="KLEE's CPU time for each")
    parser.add_argument("--no-klee", action="store_true", help="measure Lodestone alone")
    parser.add_argument("--lodestone", type=Path, default=ROOT / "target/release/lodestone")
    options = parser.parse_intermixed_args()
    if os.geteuid() == 0:
        parser.error(
            "refusing to run as root: replaying `date -s` or `cp A /x` would change the host"
        )
    known = {*PACKAGES, *(program.name for program in PROGRAMS)}
    if unknown := set(options.programs) - known:
        parser.error(f"there is no program {', '.join(sorted(unknown))}")
    wanted = set(options.programs) or known
    programs = [program for program in PROGRAMS if wanted & {program.name, program.package}]

    options.work, options.lodestone = options.work.resolve(), options.lodestone.resolve()
    options.work.mkdir(parents=True, exist_ok=True)
    klee = None if options.no_klee else find_klee(options.lodestone)
    packages = sorted({program.package for program in programs})
    for package in packages:
        build(package, options.lodestone, options.work)
    if klee and "coreutils" in packages:
        coverage_klee.build(options.work)
    print("|", " | ".join(COLUMNS), "|")
    print("|---" * len(COLUMNS) + "|")
    for package in packages:
        rows = [measure(one, klee, options) for one in programs if one.package == package]
        print_row(f"All of {package}", sum(rows, Counter()), [""] * 4)


if __name__ == "__main__":
    run_main(main)
