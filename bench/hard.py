#!/usr/bin/env python3
"""Counts the paths that finish in a fixed time, on libraries whose time goes to the solver."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from fuzzing_subjects import SUBJECTS, Crate, Subject, read_halves
from speed import CLANG, LINK, BenchmarkError, Lodestone, build_lodestone, execute, row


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
    parts = [folder / f"part{index}.bc" for index in range(len(sources))]
    for source, part in zip(sources, parts, strict=True):
        execute([*CLANG, *flags, source, "-o", part])
    bitcode = folder / f"{subject.name}.bc"
    execute([LINK, *parts, "-o", bitcode])
    return bitcode


def measure(binary: Path, bitcode: Path, options: list[str]) -> list[str]:
    _, usage = execute([binary, "run", "--help"])
    tool = Lodestone(binary, ["--fuzz=off"] if "--fuzz" in usage else [])
    tool.warm_up(bitcode)
    with tempfile.TemporaryDirectory(dir=bitcode.parent) as results:
        tool.explore(bitcode, Path(results), *options)
        summary = json.loads(Path(results, "summary.json").read_text())
    paths = summary["paths"]["completed"] + summary["paths"]["failed"]
    return [f"{paths:,}", f"{summary['coverage']['instructions_covered']:,}"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", nargs="*", type=Path, help="default: a release build")
    parser.add_argument("--seconds", type=int, default=30)
    arguments = parser.parse_args()
    try:
        binaries = [it.absolute() for it in arguments.binaries or [build_lodestone()]]
        print(row(["subject", *(f"{it.name}: paths | instructions covered" for it in binaries)]))
        with tempfile.TemporaryDirectory(prefix="lodestone-hard-") as folder:
            for one in subjects(Path(folder)):
                bitcode = build(one, Path(folder))
                options = [f"--max-len={one.length}", f"--max-time={arguments.seconds}s"]
                cells = [cell for it in binaries for cell in measure(it, bitcode, options)]
                print(row([one.name, *cells]), flush=True)
    except BenchmarkError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
