#!/usr/bin/env python3
"""Counts the paths that finish in a fixed time, on libraries whose time goes to the solver."""

import argparse
import tempfile
from pathlib import Path

from common import CLANG, compile_and_link, execute, find_lodestone, read_summary, row, run_main
from fuzzing_subjects import SUBJECTS, Crate, Subject, read_halves
from speed_tools import Lodestone


def subjects(work: Path) -> list[Subject]:
    tuning = {one.name: one for one in read_halves(work, "libraries.toml")["tuning"]}
    flags = ["-I{library}", "-DMINIZ_NO_STDIO", "-DMINIZ_NO_TIME"]
    crate = Crate("miniz-sys", "0.1.12", ["miniz.c"])
    miniz = Subject("miniz", SUBJECTS / "miniz.c", 512, Path(), flags, crate, work, None, [])
    return [tuning["mbedtls"], tuning["stb_image"], miniz]


def build(subject: Subject, folder: Path) -> Path:
    arguments = subject.compiler_arguments()
    sources = [it for it in arguments if isinstance(it, Path)]
    flags = [it for it in arguments if isinstance(it, str) and it != "-lm"]
    return compile_and_link([*CLANG, *flags], sources, folder, folder / f"{subject.name}.bc")


def measure(binary: Path, bitcode: Path, options: list[str]) -> list[str]:
    _, usage = execute([binary, "run", "--help"])
    tool = Lodestone(binary, ["--fuzz=off"] if "--fuzz" in usage else [])
    tool.warm_up(bitcode)
    with tempfile.TemporaryDirectory(dir=bitcode.parent) as results:
        tool.explore(bitcode, Path(results), *options)
        summary = read_summary(Path(results))
    paths = summary["paths"]["completed"] + summary["paths"]["failed"]
    return [f"{paths:,}", f"{summary['coverage']['instructions_covered']:,}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", nargs="*", type=Path, help="default: a release build")
    parser.add_argument("--seconds", type=int, default=30)
    arguments = parser.parse_args()
    binaries = [find_lodestone(it) for it in arguments.binaries or [None]]
    print(row(["subject", *(f"{it.name}: paths | instructions covered" for it in binaries)]))
    with tempfile.TemporaryDirectory(prefix="lodestone-hard-") as folder:
        for one in subjects(Path(folder)):
            bitcode = build(one, Path(folder))
            options = [f"--max-len={one.length}", f"--max-time={arguments.seconds}s"]
            cells = [cell for it in binaries for cell in measure(it, bitcode, options)]
            print(row([one.name, *cells]), flush=True)


if __name__ == "__main__":
    run_main(main, failure=2)
