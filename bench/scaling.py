#!/usr/bin/env python3
"""Measures start-up, and how time and memory grow with workers, paths and the program."""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from common import (
    CLANG,
    INCLUDE,
    BenchmarkError,
    Usage,
    execute,
    find_lodestone,
    print_header,
    read_summary,
    row,
    run_main,
)
from speed_subjects import Subject, build, read_subjects
from speed_tools import Lodestone

# A shorter run is mostly start-up, which workers do not share.
SECONDS_TO_SHARE = 1.0

FUNCTION = """
int function{0}(int x) {{
  int sum = {0};
  for (int i = 0; i < 20; i++) sum += i * {0};
  if (x > {0}) sum++;
  if (x & 4) sum--;
  return sum;
}}"""


class Bench:
    def __init__(self, lodestone: Lodestone, folder: Path, repeat: int) -> None:
        self.lodestone, self.folder, self.repeat = lodestone, folder, repeat

    def once(self, bitcode: Path, *options: str) -> tuple[Usage, int]:
        """Of a complete run: what it used, and its paths."""
        results = self.folder / "results"
        shutil.rmtree(results, ignore_errors=True)
        usage, output = self.lodestone.explore(bitcode, results, *options)
        summary = read_summary(results)
        if not summary["complete"]:
            raise BenchmarkError(f"the run is not complete:\n{output[-2000:]}")
        return usage, sum(summary["paths"].values())

    def median(self, bitcode: Path, *options: str) -> tuple[Usage, int]:
        runs = [self.once(bitcode, *options) for _ in range(self.repeat)]
        return sorted(runs, key=lambda run: run[0].seconds)[len(runs) // 2]

    def compile(self, source: str) -> Path:
        path, bitcode = self.folder / "program.c", self.folder / "program.bc"
        # Its folder is in its debug information, so no cache has seen it.
        path.write_text(f"#include <klee/klee.h>\n{source}")
        execute([*CLANG, INCLUDE, path, "-o", bitcode])
        return bitcode

    def prepare(self, subject: Subject) -> Path:
        bitcode = build(subject, self.folder / f"{subject.name}-{subject.length}")
        self.lodestone.warm_up(bitcode)
        return bitcode

    def workers(self) -> None:
        print_header(["Subject", "Paths", "One, s", "Two, s", "Speed-up"])
        subjects = read_subjects()
        longer = [replace(subjects["yajl"], length=8), replace(subjects["jansson"], length=6)]
        for subject in [*subjects.values(), *longer]:
            bitcode = self.prepare(subject)
            if self.once(bitcode)[0].seconds > SECONDS_TO_SHARE:
                # In turns, so that a drift of the machine's speed falls on both.
                runs = [self.once(bitcode, f"--jobs={n}") for n in [1, 2] * self.repeat]
                if len(counts := {paths for _, paths in runs}) > 1:
                    raise BenchmarkError(f"{subject.name} has any of {counts} paths")
                one, two = (min(usage.seconds for usage, _ in runs[at::2]) for at in (0, 1))
                cells = (f"{figure:.2f}" for figure in (one, two, one / two))
                print(row([subject.name, f"{counts.pop():,}", *cells]))

    def paths(self) -> None:
        print_header(["Paths", "Depth-first, s", "MB", "Default, s", "MB"])
        for digits in (5, 6, 7):
            bitcode = self.compile(f"""int main(void) {{
              unsigned char digits[{digits}];
              klee_make_symbolic(digits, sizeof digits, "digits");
              for (int i = 0; i < {digits}; i++)
                for (int d = 0; d < 9 && digits[i] != d; d++) {{}}
            }}""")
            runs = [self.median(bitcode, f"--search={order}") for order in ("dfs", "coverage")]
            print(row([f"{runs[0][1]:,}", *cells(*(usage for usage, _ in runs))]))

    def program(self) -> None:
        print_header(["Functions", "Paths", "First run, s", "MB", "Next, s", "MB"])
        for count in (100, 1000, 10000):
            functions = "".join(FUNCTION.format(number) for number in range(count))
            cases = "".join(f"case {n}: return function{n}(x) & 0;\n" for n in range(count))
            main = f'int main(void) {{ int x = klee_int("x"); switch (klee_int("f")) {{{cases}}} }}'
            bitcode = self.compile(functions + main)
            (first, paths), (later, _) = self.once(bitcode), self.median(bitcode)
            print(row([f"{count:,}", f"{paths:,}", *cells(first, later)]))

    def start(self) -> None:
        print_header(["Bitcode", "Seconds", "MB"])
        sources = [
            f'int main(void) {{ return klee_int("x") > {n} ? puts("") : 0; }}' for n in range(9)
        ]
        firsts = [self.once(self.compile(source))[0] for source in sources]
        print(row(["New", *cells(sorted(firsts, key=lambda usage: usage.seconds)[4])]))
        print(row(["Seen before", *cells(self.median(self.folder / "program.bc")[0])]))


def cells(*usages: Usage) -> list[str]:
    return [cell for one in usages for cell in (f"{one.seconds:.3f}", f"{one.megabytes:.0f}")]


def run_parts(description: str | None, parts: dict[str, Callable[[Bench], None]]) -> None:
    """The command line of a benchmark that has several tables."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"among {', '.join(parts)} (default: all)")
    parser.add_argument("--lodestone", type=Path, help="the binary (default: a release build)")
    parser.add_argument("--repeat", type=int, default=3, help="take the median of this many runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if arguments.repeat < 1:
        parser.error("--repeat must be at least 1")
    lodestone = Lodestone(find_lodestone(arguments.lodestone))
    for name in arguments.parts or parts:
        with tempfile.TemporaryDirectory(prefix="lodestone-bench-") as folder:
            parts[name](Bench(lodestone, Path(folder), arguments.repeat))
        print(flush=True)


if __name__ == "__main__":
    tables = [Bench.workers, Bench.paths, Bench.program, Bench.start]
    run_main(lambda: run_parts(__doc__, {table.__name__: table for table in tables}))
