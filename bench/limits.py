#!/usr/bin/env python3
"""Runs programs that never end, and checks that Lodestone keeps its limits on time and memory."""

import argparse
import itertools
import tempfile
from pathlib import Path

from common import (
    CLANG,
    INCLUDE,
    ROOT,
    execute,
    find_lodestone,
    print_header,
    read_summary,
    row,
    run_main,
)
from speed_tools import Lodestone

KINDS = ["inputs", "tree", "terms", "concrete", "query", "huge"]
SECONDS_ALLOWED = 1.0
SHARE_ALLOWED = 1.1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", help=f"among {', '.join(KINDS)} (default: all)")
    parser.add_argument("--lodestone", type=Path, help="the binary (default: a release build)")
    parser.add_argument("--seconds", type=float, default=10, help="the time limit")
    parser.add_argument("--megabytes", type=int, default=200, help="the memory limit")
    parser.add_argument("--jobs", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--merge", nargs="+", default=["none", "auto"])
    arguments = parser.parse_args()
    if unknown := set(arguments.kinds) - set(KINDS):
        parser.error(f"no such kind: {', '.join(sorted(unknown))}")
    lodestone = Lodestone(find_lodestone(arguments.lodestone))
    limits = [f"--max-time={arguments.seconds}s", f"--max-memory={arguments.megabytes}M"]
    source = ROOT / "bench/subjects/endless.c"

    print_header(["Program", "Workers", "Merging", "Late, s", "Memory", "Evicted", "Lost", "Stop"])
    is_kept = True
    runs = itertools.product(arguments.kinds or KINDS, arguments.jobs, arguments.merge)
    for kind, jobs, merge in runs:
        with tempfile.TemporaryDirectory(prefix="lodestone-bench-") as folder:
            bitcode, results = Path(folder, "endless.bc"), Path(folder, "results")
            execute([*CLANG, INCLUDE, f"-DKIND={kind}", source, "-o", bitcode])
            lodestone.warm_up(bitcode)
            options = [*limits, "--search=bfs", f"--jobs={jobs}", f"--merge={merge}"]
            usage, _ = execute([lodestone.binary, "run", bitcode, "-o", results, *options])
            summary = read_summary(results)
        late, share = usage.seconds - arguments.seconds, usage.megabytes / arguments.megabytes
        is_kept &= late <= SECONDS_ALLOWED and share <= SHARE_ALLOWED
        counts = [f"{summary['statistics'][key]:,}" for key in ("evicted_paths", "lost_paths")]
        cells = [kind, str(jobs), merge, f"{late:.2f}", f"{share:.0%}", *counts, summary["stop"]]
        print(row(cells), flush=True)
    return int(not is_kept)


if __name__ == "__main__":
    run_main(main, failure=2)
