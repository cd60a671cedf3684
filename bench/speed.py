#!/usr/bin/env python3
"""Times Lodestone, and KLEE if it is on PATH, on the same bitcode.

A time counts only if the tool explored the subject's known number of paths. KLEE's `--optimize`
changes the program, so its paths are shown and not checked. Where KLEE runs out of time, the
speed-up is a lower bound. Beside KLEE, Lodestone has only KLEE's checks, and neither merges nor
fuzzes. It is also timed with its own checks, and with all its defaults but for one worker.
"""

import argparse
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import profile_parts

ROOT = Path(__file__).resolve().parent.parent
# At -O0 functions are marked `optnone`, which keeps KLEE from merging blocks and so changing paths.
CLANG = ["clang-14", "-c", "-emit-llvm", "-g", "-O0", "-w"]
# `--optimize` would leave such functions alone, so it gets the same code without the mark.
OPTIMISABLE = ["-Xclang", "-disable-O0-optnone"]
LINK = "llvm-link-14"
KLEES_PATHS = ("--merge=none", "--search=dfs")
KINDS_THAT_KLEE_LACKS = (
    "signed-overflow,uninitialised,use-after-scope,overlap,misaligned,array-length,stack-overflow,"
    "hang,conversion-overflow,pointer-overflow,invalid-argument,invalid-bool,call-type"
)
KLEES_CHECKS = (f"--no-check={KINDS_THAT_KLEE_LACKS}", "--assume=all", "--fuzz=off")
KLEE_OPTIONS = ["--search=dfs", "--use-forked-solver=false", "--only-output-states-covering-new"]
PEERS = {"KLEE": [], "Optimised": ["--optimize"]}


class BenchmarkError(Exception):
    """A subject could not be measured."""


@dataclass(frozen=True)
class Library:
    package: str
    version: str
    files: list[str]

    def fetch(self) -> Path:
        """Returns the folder that holds its sources."""
        _, output = execute([ROOT / "scripts/fetch-source", self.package, self.version])
        return Path(output.splitlines()[-1])


@dataclass(frozen=True)
class Subject:
    name: str
    program: Path
    paths: tuple[int, int]
    length: int | None
    flags: list[str]
    klee_options: list[str]
    library: Library | None
    is_held_out: bool = False


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float


@dataclass(frozen=True)
class Measurement:
    usage: Usage
    paths: tuple[int, int]
    instructions: int
    is_finished: bool = True


def read_subjects(beside_klee: bool = False) -> dict[str, Subject]:
    tables = tomllib.loads((ROOT / "bench/subjects.toml").read_text())
    if beside_klee:
        tables = {name: table | table.get("shorter", {}) for name, table in tables.items()}
    return {
        name: Subject(
            name=name,
            program=ROOT / "bench/subjects" / table["program"],
            paths=(table["paths"][0], table["paths"][1]),
            length=table.get("length"),
            flags=table.get("flags", []),
            klee_options=table.get("klee_options", []),
            library=Library(**table["library"]) if "library" in table else None,
            is_held_out=table.get("is_held_out", False),
        )
        for name, table in tables.items()
    }


def execute(command: Sequence[str | Path], statuses: Sequence[int] = (0,)) -> tuple[Usage, str]:
    """Runs the command, and returns what it used and what it printed."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status, resources = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode not in statuses:
        raise BenchmarkError(f"{command[0]} exited with {process.returncode}:\n{output[-2000:]}")
    cpu_seconds = resources.ru_utime + resources.ru_stime
    return Usage(seconds, cpu_seconds, resources.ru_maxrss / 1024), output


def build(subject: Subject, folder: Path, *more_flags: str) -> Path:
    folder.mkdir(exist_ok=True)
    sources, flags = [subject.program], [*subject.flags, *more_flags]
    if subject.length is not None:
        sources.append(ROOT / "bench/subjects/drivers/strings.c")
        flags = [f"-DN={subject.length}", f"-I{ROOT}/bench/subjects/config/{subject.name}", *flags]
    if library := subject.library:
        unpacked = library.fetch()
        sources += [Path(unpacked, file) for file in library.files]
        flags = [
            flag.format(library=unpacked, bench=ROOT / "bench", length=subject.length)
            for flag in flags
        ]
    headers = f"-I{ROOT}/crates/frontend/runtime/include"
    parts = [folder / f"part{index}.bc" for index in range(len(sources))]
    for source, part in zip(sources, parts, strict=True):
        execute([*CLANG, headers, *flags, source, "-o", part])
    bitcode = folder / f"{subject.name}.bc"
    execute([LINK, *parts, "-o", bitcode])
    return bitcode


@dataclass(frozen=True)
class Lodestone:
    binary: Path
    options: Sequence[str] = (*KLEES_PATHS, *KLEES_CHECKS)

    def explore(self, bitcode: Path, results: Path, *options: str) -> tuple[Usage, str]:
        command: list[str | Path] = [self.binary, "run", bitcode, "-o", results]
        return execute([*command, "--jobs=1", *self.options, *options], statuses=(0, 1))

    def warm_up(self, bitcode: Path) -> None:
        """The first run with a clang compiles the C library into a cache."""
        self.explore(bitcode, bitcode.with_name("warm-up"), "--max-time=1ms")

    def measure(self, bitcode: Path, results: Path) -> Measurement:
        usage, output = self.explore(bitcode, results)
        summary = json.loads((results / "summary.json").read_text())
        if not summary["complete"]:
            raise BenchmarkError(f"Lodestone's run is not complete:\n{output[-2000:]}")
        paths = (summary["paths"]["completed"], summary["paths"]["failed"])
        return Measurement(usage, paths, summary["statistics"]["instructions"])

    def profile(self, bitcode: Path) -> dict[str, float]:
        samples, results = bitcode.with_name("perf.data"), bitcode.with_name("profiled")
        record: list[str | Path] = [
            "perf",
            "record",
            "-e",
            "cpu-clock",
            "-F",
            "5000",
            "-o",
            samples,
        ]
        command: list[str | Path] = [self.binary, "run", bitcode, "-o", results]
        execute([*record, *command, "--jobs=1", *self.options], statuses=(0, 1))
        fields = ["--sort", "symbol", "--fields", "sample,symbol"]
        return profile_parts.shares(
            execute(["perf", "report", "--stdio", *fields, "-i", samples])[1]
        )

    def replay_every_path(self, bitcode: Path) -> str:
        results = bitcode.with_name("every-path")
        self.explore(bitcode, results, "--tests=all")
        _, output = execute([self.binary, "replay", results])
        return output.splitlines()[-1]


@dataclass(frozen=True)
class Klee:
    binary: Path
    options: Sequence[str]
    seconds: int

    def measure(self, bitcode: Path, results: Path) -> Measurement:
        limit = [f"--max-time={self.seconds}s", "--dump-states-on-halt=false"]
        options = [f"--output-dir={results}", *KLEE_OPTIONS, *limit, *self.options]
        usage, output = execute([self.binary, *options, bitcode])
        totals = {name: int(value) for name, value in re.findall(r"done: (.*) = (\d+)", output)}
        paths = (totals["completed paths"], totals["partially completed paths"])
        return Measurement(usage, paths, totals["total instructions"], "HaltTimer" not in output)


def median_run(tool: Lodestone | Klee, subject: Subject, bitcode: Path, repeat: int) -> Measurement:
    measurements = []
    for _ in range(repeat):
        with tempfile.TemporaryDirectory(dir=bitcode.parent) as folder:
            measurement = tool.measure(bitcode, Path(folder, "results"))
        # More checks may find more bugs, each of which ends a path or counts as one.
        is_klee = isinstance(tool, Klee)
        may_differ = "--optimize" in tool.options if is_klee else "--fuzz=off" not in tool.options
        if measurement.paths != subject.paths and measurement.is_finished and not may_differ:
            raise BenchmarkError(f"{tool.binary} found {measurement.paths}, not {subject.paths}")
        measurements.append(measurement)
    return sorted(measurements, key=lambda one: one.usage.seconds)[len(measurements) // 2]


def row(cells: Sequence[str]) -> str:
    return f"| {cells[0]:<12} | " + " | ".join(f"{cell:>9}" for cell in cells[1:]) + " |"


def usage_cells(usage: Usage) -> list[str]:
    return [f"{usage.seconds:.3f}", f"{usage.cpu_seconds:.3f}", f"{usage.megabytes:.0f}"]


def find_klee(lodestone: Path) -> Path | None:
    found = shutil.which("klee")
    # Lodestone answers to that name too.
    if not found or Path(found).samefile(lodestone):
        return None
    # STP overflows the usual stack, so KLEE's manual asks for this.
    _, most = resource.getrlimit(resource.RLIMIT_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (most, most))
    return Path(found)


def build_lodestone() -> Path:
    subprocess.run(["cargo", "build", "--release", "--locked", "--quiet"], cwd=ROOT, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/lodestone"


def parse_arguments(names: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="*", help=f"among {', '.join(names)} (default: all)")
    parser.add_argument("--lodestone", type=Path, help="the binary (default: a release build)")
    parser.add_argument("--no-klee", action="store_true", help="measure Lodestone alone")
    parser.add_argument("--klee-seconds", type=int, default=90, help="KLEE's limit for one run")
    parser.add_argument("--repeat", type=int, default=1, help="the median of so many of our runs")
    parser.add_argument("--replay", action="store_true", help="replay a test for every path")
    parser.add_argument("--profile", action="store_true", help="say where the time goes, with perf")
    arguments = parser.parse_args()
    if unknown := set(arguments.subjects) - set(names):
        parser.error(f"no such subject: {', '.join(sorted(unknown))}")
    if arguments.repeat < 1:
        parser.error("--repeat must be at least 1")
    return arguments


def print_header(cells: Sequence[str]) -> None:
    print(row(cells), row(["---"] + ["---:"] * (len(cells) - 1)), sep="\n", flush=True)


def main() -> int:
    subjects = read_subjects(beside_klee=True)
    arguments = parse_arguments(list(subjects))
    lodestone = Lodestone((arguments.lodestone or build_lodestone()).absolute())
    klee = None if arguments.no_klee else find_klee(lodestone.binary)
    ratios: dict[tuple[str, str], list[float]] = {}
    with_checks, costs = Lodestone(lodestone.binary, KLEES_PATHS), []
    with_defaults = Lodestone(lodestone.binary, ())

    header = ["Subject", "Paths", "Seconds", "CPU", "MB", "M instr/s", "Checks s", "Paths"]
    header += ["Defaults s", "Paths"]
    for peer in PEERS if klee else []:
        header += [f"{peer} s", "CPU", "MB", "Paths", "Speed-up", "Defaults'"]
    print_header(header)
    profiles, replays, failed = [], [], False
    for subject in (subjects[name] for name in arguments.subjects or subjects):
        try:
            with tempfile.TemporaryDirectory(prefix="lodestone-bench-") as folder:
                bitcode = build(subject, Path(folder))
                lodestone.warm_up(bitcode)
                ours = median_run(lodestone, subject, bitcode, arguments.repeat)
                cells = [subject.name, f"{sum(ours.paths):,}", *usage_cells(ours.usage)]
                cells.append(f"{ours.instructions / ours.usage.seconds / 1e6:.1f}")
                checked = median_run(with_checks, subject, bitcode, arguments.repeat)
                costs.append(checked.usage.cpu_seconds / ours.usage.cpu_seconds)
                cells += [f"{checked.usage.seconds:.3f}", f"{sum(checked.paths):,}"]
                usual = median_run(with_defaults, subject, bitcode, arguments.repeat)
                cells += [f"{usual.usage.seconds:.3f}", f"{sum(usual.paths):,}"]
                if klee:
                    for peer, options in PEERS.items():
                        tool = Klee(klee, [*subject.klee_options, *options], arguments.klee_seconds)
                        given = (
                            build(subject, Path(folder, peer), *OPTIMISABLE) if options else bitcode
                        )
                        theirs = median_run(tool, subject, given, 1)
                        ratio = theirs.usage.seconds / ours.usage.seconds
                        half = "held-out" if subject.is_held_out else "tuning"
                        ratios.setdefault((peer, half), []).append(ratio)
                        cells += usage_cells(theirs.usage)
                        bound = "" if theirs.is_finished else "over "
                        cells += [f"{sum(theirs.paths):,}", f"{bound}{ratio:.1f}"]
                        cells.append(f"{bound}{theirs.usage.seconds / usual.usage.seconds:.1f}")
                print(row(cells), flush=True)
                if arguments.profile:
                    shares = lodestone.profile(bitcode).values()
                    profiles.append(row([subject.name, *(f"{share:.0f}%" for share in shares)]))
                if arguments.replay:
                    replays.append(f"{subject.name}: {lodestone.replay_every_path(bitcode)}")
        except (BenchmarkError, OSError) as error:
            print(f"error: {subject.name}: {error}", file=sys.stderr)
            failed = True

    if costs:
        mean, highest = statistics.geometric_mean(costs), max(costs)
        print(f"\nCPU time with our checks: geometric mean {mean:.2f}, at most {highest:.2f}")
    for (peer, half), found in ratios.items():
        mean, lowest = statistics.geometric_mean(found), min(found)
        print(f"\nOver {peer}, {len(found)} {half}: geometric mean {mean:.1f}, lowest {lowest:.1f}")
    if profiles:
        print()
        print_header(["Subject", *profile_parts.PARTS])
        print(*profiles, sep="\n")
    if replays:
        print("", *replays, sep="\n")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
