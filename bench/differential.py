#!/usr/bin/env python3
"""Compares Lodestone with native runs on programs from Csmith. The exit status is 1 if they differ.

`concrete` compares the checksum at -O0 and -O2, with 32- and 64-bit pointers. `symbolic` gives a
program three small inputs, and compares its outcome for each of their values, in each merge mode.
A seed whose program does not finish natively is passed over.
"""

import argparse
import itertools
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from common import INCLUDE, ROOT, BenchmarkError, execute, find_lodestone, read_summary, run_main

DRIVERS = ROOT / "bench/csmith"
HEADERS = "-I/usr/include/csmith"
MERGE_MODES = ["none", "auto", "standard", "quantified"]
VARIABLE = re.compile(r"^static (?:volatile )?u?int\d+_t (g_\d+) = ", re.MULTILINE)
INPUTS, VARIABLES_SET = 3, 9
SECONDS = 60


def checksums(output: str) -> list[str]:
    return sorted(re.findall(r"^checksum.*", output, re.MULTILINE))


@dataclass(frozen=True)
class Trial:
    lodestone: Path
    folder: Path
    options: Sequence[str]

    def generate(self, seed: int, *options: str) -> Path:
        command = ["csmith", "--seed", str(seed), "--no-argc", "--concise", *options]
        # It leaves a file in its working folder.
        source = subprocess.run(command, cwd=self.folder, check=True, capture_output=True).stdout
        (self.folder / "program.c").write_bytes(source)
        return self.folder / "program.c"

    def compile(
        self, source: Path, output: str, *flags: str | Path, compiler: Sequence[str] = ("clang-19",)
    ) -> Path:
        includes = [HEADERS, f"-I{self.folder}", INCLUDE]
        execute([*compiler, "-w", *includes, *flags, source, "-o", self.folder / output])
        return self.folder / output

    def prepare(self, source: Path, *flags: str) -> Path:
        """Unoptimised code goes through `lodestone cc`, so that it gets every check."""
        if "-O0" not in flags:
            return self.compile(source, "program.bc", "-c", "-emit-llvm", *flags)
        return self.compile(source, "program.o", "-c", *flags, compiler=[str(self.lodestone), "cc"])

    def natively(self, source: Path, *flags: str) -> list[str] | None:
        own: list[str | Path] = ["-fuse-ld=lld-19", "-fsanitize=alignment", DRIVERS / "limit.c"]
        executable = self.compile(source, "native", *own, *flags)
        done = subprocess.run([executable], capture_output=True, text=True, check=False)
        return checksums(done.stdout) if done.returncode == 0 else None

    def is_misaligned_natively(self) -> bool:
        """Csmith takes the addresses of packed members, and using those is a real bug."""
        return "misaligned" in execute([self.folder / "native"])[1]

    def difference(self, bitcode: Path, expected: list[str], *options: str) -> str | None:
        results = self.folder / "results"
        shutil.rmtree(results, ignore_errors=True)
        usual = ["-j1", "--show-output", "--tests=none", f"--max-time={SECONDS}", *self.options]
        try:
            command = [*usual, *options, f"--output-dir={results}", str(bitcode)]
            _, output = execute([self.lodestone, "run", *command])
        except BenchmarkError as error:
            if "--no-check=misaligned" not in options and self.is_misaligned_natively():
                return self.difference(bitcode, expected, *options, "--no-check=misaligned")
            return str(error)
        if not read_summary(results)["complete"]:
            return f"the run is not complete:\n{output[-1000:]}"
        found = checksums(output)
        if found != expected:
            return f"{sorted(set(expected) ^ set(found))[:4]}, of {len(found)} lines"
        return None

    def concrete(self, seed: int) -> list[str] | None:
        """The differences, or `None` if the program does not count."""
        source, differences = self.generate(seed), []
        for bits in ["-m64", "-m32"]:
            if (expected := self.natively(source, bits)) is None:
                return None
            for level in ["-O0", "-O2"]:
                bitcode = self.prepare(source, bits, level)
                for tier in ["--compile=never", "--compile=always"]:
                    if difference := self.difference(bitcode, expected, tier):
                        differences.append(f"{bits} {level} {tier}: {difference}")
        return differences

    def symbolic(self, seed: int) -> list[str] | None:
        text = self.generate(seed, "--max-funcs", "4").read_text()
        uses = re.findall(r"\bg_\d+", text)
        busiest = sorted(VARIABLE.findall(text), key=uses.count, reverse=True)[:VARIABLES_SET]
        if len(busiest) < INPUTS:
            return None
        forms = itertools.cycle(["{} = input[{}];\n", "{} ^= input[{}];\n"])
        lines = (next(forms).format(name, at % INPUTS) for at, name in enumerate(busiest))
        (self.folder / "assignments.c").write_text("".join(lines))
        flags = [["-m64", "-m32"][seed % 2], ["-O0", "-O0", "-O2"][seed % 3]]
        source = DRIVERS / "symbolic.c"
        if (expected := self.natively(source, flags[0], "-DNATIVE")) is None:
            return None
        bitcode = self.prepare(source, *flags)
        return [
            f"{' '.join(flags)} --merge={mode}: {difference}"
            for mode in MERGE_MODES
            if (difference := self.difference(bitcode, expected, f"--merge={mode}"))
        ]


def trials(arguments: argparse.Namespace) -> Iterator[tuple[int, list[str]]]:
    lodestone = find_lodestone(arguments.lodestone)
    options = ["--cross-check"] if arguments.cross_check else []
    for seed in itertools.count(arguments.seed):
        with tempfile.TemporaryDirectory(prefix="lodestone-csmith-") as folder:
            differences = getattr(Trial(lodestone, Path(folder), options), arguments.kind)(seed)
            if differences and arguments.keep:
                shutil.copytree(folder, arguments.keep / str(seed), dirs_exist_ok=True)
        if differences is not None:
            yield seed, differences


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["concrete", "symbolic"])
    parser.add_argument("count", type=int, help="how many programs")
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="copy what differs there")
    parser.add_argument("--cross-check", action="store_true", help="pass that option on")
    parser.add_argument("--lodestone", type=Path, help="the binary (default: a release build)")
    arguments = parser.parse_args()
    if arguments.count < 1:
        parser.error("the count must be at least 1")
    differing = 0
    for done, (seed, differences) in enumerate(trials(arguments), 1):
        differing += bool(differences)
        for difference in differences:
            print(f"seed {seed}, {difference}", flush=True)
        if done % 100 == 0 or done == arguments.count:
            print(f"Seeds {arguments.seed} to {seed}: {differing} of {done} differ", flush=True)
        if done == arguments.count:
            break
    return int(differing > 0)


if __name__ == "__main__":
    run_main(main)
