"""How Lodestone and KLEE are run and timed on one bitcode file."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import profile_parts
from common import BenchmarkError, Usage, execute, read_summary

KLEES_PATHS = ("--merge=none", "--search=dfs")
KINDS_THAT_KLEE_LACKS = (
    "signed-overflow,uninitialised,use-after-scope,overlap,misaligned,array-length,stack-overflow,"
    "hang,conversion-overflow,pointer-overflow,invalid-argument,invalid-bool,call-type"
)
KLEES_CHECKS = (f"--no-check={KINDS_THAT_KLEE_LACKS}", "--assume=all", "--fuzz=off")
KLEE_OPTIONS = ["--search=dfs", "--use-forked-solver=false", "--only-output-states-covering-new"]


@dataclass(frozen=True)
class Measurement:
    usage: Usage
    paths: tuple[int, int]
    instructions: int
    is_finished: bool = True


@dataclass(frozen=True)
class Lodestone:
    binary: Path
    options: Sequence[str] = (*KLEES_PATHS, *KLEES_CHECKS)

    def explore(self, bitcode: Path, results: Path, *options: str) -> tuple[Usage, str]:
        command: list[str | Path] = [self.binary, "run", bitcode, "-o", results]
        return execute([*command, "--jobs=1", *self.options, *options], statuses=(0, 1))

    def warm_up(self, bitcode: Path) -> None:
        """The first run with a clang compiles the C library into a cache."""
        with tempfile.TemporaryDirectory(dir=bitcode.parent) as results:
            self.explore(bitcode, Path(results), "--max-time=1ms")

    def measure(self, bitcode: Path, results: Path) -> Measurement:
        usage, output = self.explore(bitcode, results)
        summary = read_summary(results)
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
