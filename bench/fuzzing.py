#!/usr/bin/env python3
"""Compares Lodestone with libFuzzer and AFL++ on real libraries, by CPU time.

The work folder keeps the builds and every finished run. So an interrupted benchmark goes on where
it was, and the report has the earlier runs of tools that are not measured this time.
"""

import argparse
import itertools
import shlex
import signal
import sys
from pathlib import Path

import fuzzing_bugs
import fuzzing_coverage
from common import BenchmarkError, find_lodestone
from fuzzing_subjects import Subject, read_halves, read_releases
from fuzzing_tools import PEERS, Afl, LibFuzzer, Lodestone, Tool
from fuzzing_trials import STARTS, Trial

TOOLS = ("lodestone", *PEERS)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="the work folder")
    parser.add_argument("subjects", nargs="*", help="their names (default: all)")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--half", choices=["tuning", "held-out"], help="default: both")
    choice.add_argument("--bugs", action="store_true", help="time the search for old bugs instead")
    parser.add_argument("--cxx", action="store_true", help="the C++ libraries, not those in C")
    parser.add_argument("--start", choices=STARTS, help="default: both, or with --bugs the seed")
    parser.add_argument(
        "--tools", nargs="*", choices=TOOLS, default=TOOLS, help="none: only report"
    )
    parser.add_argument("--seconds", type=int, default=60, help="the CPU time of a run")
    parser.add_argument("--repeat", type=int, default=3, help="how many runs there should be")
    parser.add_argument("--fresh", action="store_true", help="forget these tools' earlier runs")
    parser.add_argument("--lodestone", type=Path, help="the binary (default: a release build)")
    parser.add_argument("--options", default="", help="more for Lodestone: --options='--fuzz only'")
    parser.add_argument("--label", help="keeps these runs of Lodestone apart from its others")
    arguments = parser.parse_intermixed_args()
    if arguments.seconds < 1 or arguments.repeat < 1:
        parser.error("--seconds and --repeat must be at least 1")
    arguments.ours = f"lodestone-{arguments.label}" if arguments.label else "lodestone"
    return arguments


def choose_tools(arguments: argparse.Namespace) -> list[Tool]:
    peers: list[Tool] = [LibFuzzer(), Afl()]
    tools = [peer for peer in peers if peer.name in arguments.tools]
    if "lodestone" in arguments.tools:
        binary = find_lodestone(arguments.lodestone)
        tools.append(Lodestone(binary, shlex.split(arguments.options), arguments.ours))
    return tools


def choose_groups(arguments: argparse.Namespace) -> dict[str, list[Subject]]:
    work, names = arguments.work.absolute(), arguments.subjects
    listing = "cxx.toml" if arguments.cxx else "libraries.toml"
    groups = {"releases": read_releases(work)} if arguments.bugs else read_halves(work, listing)
    return {
        group: [subject for subject in subjects if subject.name in names or not names]
        for group, subjects in groups.items()
        if arguments.half in (None, group)
    }


def main() -> int:
    # Leaving by an exception ends the tool that is running.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    arguments = parse_arguments()
    groups = choose_groups(arguments)
    subjects = [subject for group in groups.values() for subject in group]
    if unknown := set(arguments.subjects) - {subject.name for subject in subjects}:
        print(f"error: no such subject: {', '.join(sorted(unknown))}", file=sys.stderr)
        return 2
    starts = [arguments.start] if arguments.start else ["seed"] if arguments.bugs else STARTS
    measure = fuzzing_bugs.measure if arguments.bugs else fuzzing_coverage.measure
    trials = [
        (Trial(subject, start, tool.name), tool)
        for subject, start, tool in itertools.product(subjects, starts, choose_tools(arguments))
    ]
    for trial, _ in trials if arguments.fresh else []:
        for file in trial.results(arguments.seconds):
            file.unlink()

    failed = False
    for run, (trial, tool) in itertools.product(range(1, arguments.repeat + 1), trials):
        if len(trial.results(arguments.seconds)) == run - 1:
            title = f"{trial.subject.name} from {trial.start}, {tool.name}, run {run}"
            try:
                result = measure(trial, tool, arguments.seconds, run)
                print(f"{title}: {result}", file=sys.stderr)
            except (BenchmarkError, OSError) as error:
                print(f"error: {title}: {error}", file=sys.stderr)
                failed = True
    for group, members in groups.items():
        if arguments.bugs:
            fuzzing_bugs.report(members, starts, arguments.ours, arguments.seconds)
        elif members:
            fuzzing_coverage.report(group, members, arguments.ours, arguments.seconds)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
