#!/usr/bin/env python3
"""Explores programs of coreutils and busybox, and measures their line coverage.

Each package is built twice from Debian's source: with `lodestone cc` to be explored, and with
gcc's --coverage to replay the tests. Only the program's own source file is counted.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORKLOAD = "--sym-args 0 1 10 --sym-args 0 2 2 --sym-files 1 8 --sym-stdin 8 --sym-stdout"

COREUTILS = {"base64": "src/basenc.c"} | {
    name: f"src/{name}.c"
    for name in ["cut", "date", "expr", "mkdir", "od", "printf", "seq", "tr", "wc"]
}
COREUTILS_OPTIONS = [
    *(f"--disable-{name}" for name in ["acl", "dependency-tracking", "libcap", "nls", "xattr"]),
    *(f"--without-{name}" for name in ["libgmp", "openssl", "selinux"]),
    "CFLAGS=-O0 -g",
]

BUSYBOX = {
    "cal": "util-linux/cal.c",
    "cmp": "editors/cmp.c",
    "cp": "coreutils/cp.c",
    "dc": "miscutils/dc.c",
    "fold": "coreutils/fold.c",
    "grep": "findutils/grep.c",
    "sed": "editors/sed.c",
    "sort": "coreutils/sort.c",
    "test": "coreutils/test.c",
    "uniq": "coreutils/uniq.c",
}
BUSYBOX_FEATURES = (
    "BUSYBOX DEBUG DEBUG_PESSIMIZE DESKTOP LFS LONG_OPTS SHOW_USAGE FEATURE_CP_LONG_OPTIONS "
    "FEATURE_GREP_CONTEXT FEATURE_SORT_BIG FEATURE_TEST_64 SH_IS_NONE BASH_IS_NONE"
)


class BenchmarkError(Exception):
    """A program could not be built or measured."""


@dataclass(frozen=True)
class Program:
    package: str
    name: str
    # Both are relative to a build folder.
    executable: str
    source: str
    arguments: list[str]


@dataclass(frozen=True)
class Package:
    version: str
    # Takes the build folder and the compiler.
    configure: Callable[[Path, str], None]
    # Takes the same, and the flags for gcov or none.
    make: Callable[[Path, str, str], None]


def execute(
    command: Sequence[str | Path], folder: Path, statuses: Sequence[int] = (0,), stdin: str = ""
) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        command, cwd=folder, input=stdin, capture_output=True, text=True, errors="replace"
    )
    if done.returncode not in statuses:
        output = (done.stdout + done.stderr)[-2000:]
        raise BenchmarkError(f"{command[0]} exited with {done.returncode} in {folder}:\n{output}")
    return done


def configure_coreutils(folder: Path, compiler: str) -> None:
    execute(["./configure", f"CC={compiler}", *COREUTILS_OPTIONS], folder)
    execute(["make", "-f", "Makefile", "-f", "-", "built"], folder, stdin="built: $(BUILT_SOURCES)")


def make_coreutils(folder: Path, compiler: str, flags: str) -> None:
    targets = [f"src/{name}" for name in COREUTILS]
    execute(["make", f"CC={compiler}", f"CFLAGS=-O0 -g {flags}", *targets], folder)


def configure_busybox(folder: Path, _compiler: str) -> None:
    execute(["make", "allnoconfig"], folder)
    settings = (folder / ".config").read_text()
    settings = settings.replace("CONFIG_SH_IS_ASH=y", "# CONFIG_SH_IS_ASH is not set")
    for name in [*BUSYBOX_FEATURES.split(), *map(str.upper, BUSYBOX)]:
        settings = settings.replace(f"# CONFIG_{name} is not set", f"CONFIG_{name}=y")
    (folder / ".config").write_text(settings)
    execute(["make", "oldconfig"], folder, stdin="\n" * 1000)


def make_busybox(folder: Path, compiler: str, flags: str) -> None:
    settings = [f"CC={compiler}", f"EXTRA_CFLAGS={flags}", f"CFLAGS_busybox={flags}"]
    execute(["make", *settings, "busybox_unstripped"], folder)


PACKAGES = {
    "coreutils": Package("9.1", configure_coreutils, make_coreutils),
    "busybox": Package("1.35.0", configure_busybox, make_busybox),
}
PROGRAMS = [
    *(Program("coreutils", name, f"src/{name}", COREUTILS[name], []) for name in COREUTILS),
    *(Program("busybox", name, "busybox_unstripped", BUSYBOX[name], [name]) for name in BUSYBOX),
]


def build(name: str, lodestone: Path, work: Path) -> None:
    package, explored, counted = PACKAGES[name], work / name, work / f"{name}-gcov"
    finished = work / f"{name}.built"
    if finished.exists():
        return
    compiler = f"{shlex.quote(str(lodestone))} cc"
    source = execute([ROOT / "scripts/fetch-source", name, package.version], work).stdout.strip()
    for folder in explored, counted:
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(source, explored, symlinks=True)
    package.configure(explored, compiler)
    # One configuration for both, so that they take the same paths.
    shutil.copytree(explored, counted, symlinks=True)
    package.make(explored, compiler, "")
    package.make(counted, "gcc", "--coverage")
    finished.touch()


def count_lines(program: Program, lodestone: Path, results: Path, folder: Path) -> tuple[int, int]:
    """Replays the tests, and returns how many lines ran and how many there are."""
    for counts in folder.rglob("*.gcda"):
        counts.unlink()
    executable = folder / program.executable
    execute([lodestone, "replay", results, "--executable", executable, "-j1"], folder, (0, 1))
    reports = execute(["gcov", "--json-format", "--stdout", *folder.rglob("*.gcda")], folder).stdout
    files = [file for report in reports.splitlines() for file in json.loads(report)["files"]]
    lines = [line for file in files if file["file"] == program.source for line in file["lines"]]
    run = {line["line_number"] for line in lines if line["count"]}
    return len(run), len({line["line_number"] for line in lines})


def measure(program: Program, lodestone: Path, work: Path, seconds: int) -> tuple[int, int]:
    """Prints a row of the table, and returns the lines that ran and the lines there are."""
    results = work / "results" / f"{program.package}-{program.name}"
    shutil.rmtree(results, ignore_errors=True)
    results.parent.mkdir(exist_ok=True)
    executable = work / program.package / program.executable
    options = ["-j1", f"--max-time={seconds}s", "--max-memory=2G", f"--output-dir={results}"]
    arguments = [*program.arguments, *WORKLOAD.split()]
    execute([lodestone, "run", executable, *options, "--", *arguments], work, (0, 1))
    summary = json.loads((results / "summary.json").read_text())

    replay = execute([lodestone, "replay", results, "-j1"], work, (0, 1))
    (results / "replay.txt").write_text(replay.stdout)
    differing = set(re.findall(r"test\d+\.ktest", replay.stdout)) if replay.returncode else set()
    confirmed = sum(bug["test"] not in differing for bug in summary["bugs"])
    run, lines = count_lines(program, lodestone, results, work / f"{program.package}-gcov")
    gaps = Counter(gap["reason"] for gap in summary["gaps"])
    cells = [
        f"{program.package} {program.name}",
        f"{run} of {lines}",
        f"{run / lines:.0%}",
        f"{sum(summary['paths'].values()):,}",
        f"{summary['tests'] - len(differing)} of {summary['tests']}",
        f"{confirmed} of {len(summary['bugs'])}",
        ", ".join(sorted(gaps)),
    ]
    print("|", " | ".join(cells), "|", flush=True)
    return run, lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "work", type=Path, help="the folder for builds, which are kept, and results"
    )
    parser.add_argument("programs", nargs="*", help="programs or packages (default: all)")
    parser.add_argument("--seconds", type=int, default=60, help="the time for each program")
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

    work, lodestone = options.work.resolve(), options.lodestone.resolve()
    work.mkdir(parents=True, exist_ok=True)
    for package in sorted({program.package for program in programs}):
        build(package, lodestone, work)
    print(
        "| Program | Lines run | Coverage | Paths | Tests that replay | Bugs that replay | Gaps |"
    )
    print("|---|---|---|---|---|---|---|")
    counts = [measure(program, lodestone, work, options.seconds) for program in programs]
    run, lines = (sum(column) for column in zip(*counts, strict=True))
    print(f"| All | {run} of {lines} | {run / lines:.0%} | | | | |")


if __name__ == "__main__":
    try:
        main()
    except (BenchmarkError, OSError) as error:
        sys.exit(f"error: {error}")
