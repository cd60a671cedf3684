#!/usr/bin/env python3
"""Measures checkpoints, resuming and work units. The part `dask` needs `lodestone-dask` on PATH."""

import statistics
from dataclasses import replace
from pathlib import Path

from common import (
    CLANG,
    INCLUDE,
    ROOT,
    BenchmarkError,
    execute,
    print_header,
    read_summary,
    row,
    run_main,
)
from scaling import Bench, run_parts
from speed_subjects import read_subjects

PACES = [["--checkpoint-every=1000h"], [], ["--checkpoint-every=0.2s"]]
MILLION = 1_000_000


def lodestone(bench: Bench, *words: str | Path) -> float:
    return execute([bench.lodestone.binary, *words], (0, 1))[0].seconds


def long_subject(bench: Bench) -> Path:
    return bench.prepare(replace(read_subjects()["yajl"], length=10))


def least_times(bench: Bench, bitcode: Path, order: str) -> list[float]:
    """The paces take turns, so that a drift of the machine's speed falls on all."""
    rounds = [
        [bench.once(bitcode, f"--search={order}", *pace)[0].seconds for pace in PACES]
        for _ in range(bench.repeat)
    ]
    return [min(times) for times in zip(*rounds, strict=True)]


def checkpoints(bench: Bench) -> None:
    print_header(["Subjects", "Without, s", "By default", "Every 0.2 s"])
    subjects = read_subjects()
    for name, group, order in [
        ("All sixteen", [one for one in subjects.values() if not one.is_held_out], "dfs"),
        ("Longer yajl", [replace(subjects["yajl"], length=8)], "coverage"),
    ]:
        each = [least_times(bench, bench.prepare(subject), order) for subject in group]
        without, *others = (sum(times) for times in zip(*each, strict=True))
        costs = (f"{seconds / without - 1:+.1%}" for seconds in others)
        print(row([name, f"{without:.2f}", *costs]), flush=True)


def million(bench: Bench) -> None:
    bitcode, results = bench.folder / "tree.bc", bench.folder / "results"
    execute([*CLANG, INCLUDE, "-DKIND=tree", ROOT / "bench/subjects/endless.c", "-o", bitcode])
    bench.lodestone.warm_up(bitcode)
    bench.lodestone.explore(bitcode, results, "--search=bfs", "--max-time=1s")
    while (before := read_summary(results)["statistics"])["unfinished_paths"] < MILLION:
        lodestone(bench, "resume", results, "--jobs=1", "--max-time=2s")
    size = max(file.stat().st_size for file in results.glob("checkpoints/*.checkpoint"))
    limit = 3
    seconds = lodestone(bench, "resume", results, "--jobs=1", f"--max-time={limit}s")
    after = read_summary(results)["statistics"]
    print_header(["States", "Checkpoint, MB", "Not exploring, s", "Forks", "Late, s"])
    idle, forks = seconds - (after["seconds"] - before["seconds"]), after["forks"] - before["forks"]
    cells = [f"{size / 1e6:.1f}", f"{idle:.2f}", f"{forks:,}", f"{seconds - limit:.2f}"]
    print(row([f"{before['unfinished_paths']:,}", *cells]))


def units(bench: Bench) -> None:
    """What one round costs the coordinator and a worker, apart from the exploring itself."""
    bitcode, results = long_subject(bench), bench.folder / "results"
    bench.lodestone.explore(bitcode, results, "--search=coverage", "--max-time=5s")
    print_header(["States", "Units", "Unit, KB", "Result, KB", "Split, s", "Combine, s", "Idle, s"])
    for count in (2, 200):
        states, folder = (
            read_summary(results)["statistics"]["unfinished_paths"],
            bench.folder / str(count),
        )
        split = lodestone(bench, "unit", "split", results, f"--count={count}", "-o", folder)
        given, seconds = list(folder.iterdir()), 0.05
        found = [unit.with_suffix(".result") for unit in given]
        options = ["--jobs=1", f"--max-time={seconds}"]
        times = [
            lodestone(bench, "unit", "explore", unit, "-o", result, *options)
            for unit, result in zip(given, found, strict=True)
        ]
        combine = lodestone(bench, "unit", "combine", results, *found)
        sizes = (statistics.mean(file.stat().st_size for file in files) for files in (given, found))
        costs = (f"{cost:.3f}" for cost in (split, combine, max(times)))
        print(
            row([f"{states:,}", str(len(given)), *(f"{size / 1e3:.0f}" for size in sizes), *costs])
        )


def dask(bench: Bench) -> None:
    bitcode = long_subject(bench)
    alone, paths = bench.once(bitcode, "--search=coverage")
    print_header(["Paths", "`run -j 1`, s", "One worker, s", "Two, s", "Speed-up"])
    times = []
    for workers in (1, 2):
        results = bench.folder / f"dask-{workers}"
        options = [f"--workers={workers}", f"--lodestone={bench.lodestone.binary}"]
        command: list[str | Path] = ["run", bitcode, *bench.lodestone.options, "--search=coverage"]
        usage, _ = execute(["lodestone-dask", *options, results, *command])
        if sum(read_summary(results)["paths"].values()) != paths:
            raise BenchmarkError(f"{workers} workers did not find {paths} paths")
        times.append(usage.seconds)
    cells = [f"{seconds:.1f}" for seconds in (alone.seconds, *times)]
    print(row([f"{paths:,}", *cells, f"{times[0] / times[1]:.2f}"]))


if __name__ == "__main__":
    parts = [checkpoints, million, units, dask]
    run_main(lambda: run_parts(__doc__, {part.__name__: part for part in parts}))
