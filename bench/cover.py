#!/usr/bin/env python3
"""Covers three libraries from Debian's sources, with no driver, and replays every case natively."""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from speed import ROOT, BenchmarkError, execute

LIBYAML_VERSION = ["MAJOR=0", "MINOR=2", "PATCH=5", 'STRING="0.2.5"']
STRATEGIES = ["uInp", "uExt", "uStub", "uInt"]


@dataclass(frozen=True)
class Library:
    version: str
    sources: str
    flags: list[str]


LIBRARIES = {
    "cjson": Library("1.7.15", "cJSON.c", []),
    "libyaml": Library(
        "0.2.5",
        "src/*.c",
        ["-I{folder}/include", *(f"-DYAML_VERSION_{part}" for part in LIBYAML_VERSION)],
    ),
    "http-parser": Library("2.9.4", "http_parser.c", []),
}


def inputs(name: str) -> list[str | Path]:
    """A library's sources and the flags that they need."""
    library = LIBRARIES[name]
    folder = execute([ROOT / "scripts/fetch-source", name, library.version])[1].splitlines()[-1]
    sources = sorted(Path(folder).glob(library.sources))
    flags = [flag.replace("{folder}", folder) for flag in library.flags]
    return [*sources, *flags]


def measure(name: str, lodestone: Path, options: list[str], results: Path) -> list[str]:
    usage, _ = execute([lodestone, "cover", *inputs(name), *options, "-o", results])
    _, replayed = execute([lodestone, "replay", results], statuses=(0, 1))
    paths = json.loads((results / "summary.json").read_text())["marker_paths"]
    return [
        name,
        f"{paths['total']:,}",
        f"{paths['covered'] / paths['total']:.1%}",
        *(f"{paths['by_strategy'].get(strategy, 0):,}" for strategy in STRATEGIES),
        f"{paths['infeasible']:,}",
        f"{usage.seconds:.0f}",
        f"{usage.megabytes:.0f}",
        replayed.splitlines()[-1],
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", help=f"of {', '.join(LIBRARIES)}; by default all")
    parser.add_argument("--lodestone", type=Path, default=ROOT / "target/release/lodestone")
    parser.add_argument("--max-time", default="2min")
    parser.add_argument("--preset", default="pg")
    arguments = parser.parse_args()
    if unknown := set(arguments.libraries) - set(LIBRARIES):
        parser.error(f"there is no library {', '.join(sorted(unknown))}")
    options = [f"--max-time={arguments.max_time}", f"--preset={arguments.preset}"]

    heads = ["Library", "Paths", "Covered", *STRATEGIES, "Infeasible", "Seconds", "MB", "Replay"]
    print("|", " | ".join(heads), "|\n" + "|---" * len(heads) + "|")
    try:
        for name in arguments.libraries or LIBRARIES:
            with tempfile.TemporaryDirectory() as results:
                row = measure(name, arguments.lodestone, options, Path(results))
            print("|", " | ".join(row), "|", flush=True)
    except (BenchmarkError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
