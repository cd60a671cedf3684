#!/usr/bin/env python3
"""Times Lodestone, and KLEE if it is on PATH, on the same bitcode.

A time counts only if the tool explored the subject's known number of paths. KLEE's `--optimize`
changes the program, so its paths are shown and not checked. Where KLEE runs out of time, the
speed-up is a lower bound. Beside KLEE, Lodestone has only KLEE's checks, and neither merges nor
fuzzes. It is also timed with its own checks, and with all its defaults but for one worker.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import profile_parts
from common import BenchmarkError, Usage, find_klee, find_lodestone, print_header, row
from speed_subjects import Subject, build, read_subjects
from speed_tools import KLEES_PATHS, Klee, Lodestone, Measurement

# `--optimize` would leave such functions alone, so it gets the same code without the mark.
OPTIMISABLE = ["-Xclang", "-disable-O0-optnone"]
PEERS = {"KLEE": [], "Optimised": ["--optimize"]}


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


def usage_cells(usage: Usage) -> list[str]:
    return [f"{usage.seconds:.3f}", f"{usage.cpu_seconds:.3f}", f"{usage.megabytes:.0f}"]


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


def main() -> int:
    subjects = read_subjects(beside_klee=True)
    arguments = parse_arguments(list(subjects))
    lodestone = Lodestone(find_lodestone(arguments.lodestone))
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
