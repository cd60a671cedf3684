#!/usr/bin/env python3
"""Compares Lodestone with the sanitizers on programs that have one undefined operation.

Each program runs natively on all its 32 inputs. Lodestone explores the clean ones together, and
must be complete with no bug. It must find a bug when it is held to any one of the others, and when
it has them all. The exit status is 1 if they ever disagree.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from common import INCLUDE, execute, find_lodestone, read_summary, run_main
from planted_programs import PLANTS, VALUES, generate

CLANG = ["clang-19", "-fuse-ld=lld-19", "-fno-sanitize-recover=all"]
SANITIZERS = [[*CLANG, "-fsanitize=address,undefined"], [*CLANG, "-fsanitize=memory"]]
FORTIFY = ["gcc", "-O2", "-D_FORTIFY_SOURCE=2"]
OPTIONS = "detect_leaks=0:symbolize=0"
ENVIRONMENT = {**os.environ, "ASAN_OPTIONS": OPTIONS, "MSAN_OPTIONS": "symbolize=0"}


@dataclass(frozen=True)
class Trial:
    lodestone: Path
    folder: Path

    def failing_natively(self, compiler: list[str]) -> set[int]:
        executable = self.folder / "native"
        execute([*compiler, "-w", "-DNATIVE", INCLUDE, self.folder / "program.c", "-o", executable])

        def fails(value: int) -> bool:
            command: list[str | Path] = [executable, str(value)]
            done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, check=False)
            return done.returncode != 0

        return set(filter(fails, range(VALUES)))

    def explore(self, inputs: Iterable[int]) -> tuple[list[str], bool]:
        """The bugs, and whether the run is complete."""
        results, allowed = self.folder / "results", sum(1 << value for value in inputs)
        shutil.rmtree(results, ignore_errors=True)
        options = ["-j1", "--max-time=60", f"--output-dir={results}", "--", str(allowed)]
        execute([self.lodestone, "run", self.folder / "program.o", *options], statuses=(0, 1))
        summary = read_summary(results)
        return [f"{bug['kind']}: {bug['message']}" for bug in summary["bugs"]], summary["complete"]

    def disagreements(self, failing: set[int]) -> Iterator[str]:
        source, compiled = self.folder / "program.c", self.folder / "program.o"
        execute([self.lodestone, "cc", "-w", "-c", source, "-o", compiled])
        if clean := set(range(VALUES)) - failing:
            bugs, is_complete = self.explore(clean)
            yield from (f"a false alarm, {bug}" for bug in bugs)
            if not is_complete:
                yield "the run on the clean inputs is not complete"
        if missed := [value for value in sorted(failing) if not self.explore([value])[0]]:
            yield f"no bug for the inputs {missed}"
        if failing and not self.explore(range(VALUES))[0]:
            yield "no bug among all inputs"
        elif failing:
            command: list[str | Path] = [self.lodestone, "replay", self.folder / "results"]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                yield f"replay does not confirm the tests:\n{done.stdout}{done.stderr}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, help=f"how many programs; {len(PLANTS)} has every plant")
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="copy what differs there")
    parser.add_argument("--lodestone", type=Path, help="the binary (default: a release build)")
    arguments = parser.parse_args()
    if arguments.count < 1:
        parser.error("the count must be at least 1")
    lodestone = find_lodestone(arguments.lodestone)
    differing = failing_inputs = 0
    for seed in range(arguments.seed, arguments.seed + arguments.count):
        source, plant = generate(seed)
        with tempfile.TemporaryDirectory(prefix="lodestone-planted-") as folder:
            trial = Trial(lodestone, Path(folder))
            (trial.folder / "program.c").write_text(source)
            compilers = SANITIZERS + [FORTIFY] * plant.needs_fortify
            failing = set[int]().union(*map(trial.failing_natively, compilers))
            disagreements = list(trial.disagreements(failing))
            for disagreement in disagreements:
                print(f"seed {seed}: {disagreement}", flush=True)
            if disagreements and arguments.keep:
                arguments.keep.mkdir(parents=True, exist_ok=True)
                (arguments.keep / f"{seed}.c").write_text(source)
        differing += bool(disagreements)
        failing_inputs += len(failing)
    inputs = f"{failing_inputs} of their {arguments.count * VALUES} inputs fail natively"
    print(f"{differing} of {arguments.count} programs differ; {inputs}")
    return int(differing > 0)


if __name__ == "__main__":
    run_main(main)
