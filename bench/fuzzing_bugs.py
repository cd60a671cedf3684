"""Measures and reports the CPU time that each tool takes to find known bugs."""

import functools
import math
import re
import statistics
import subprocess
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from common import execute, print_header, row
from fuzzing_subjects import Subject
from fuzzing_tools import ASAN_OPTIONS, PEERS, Campaign, Tool, build_with_asan
from fuzzing_trials import Trial, save_result

STEP_SECONDS = 0.1


@functools.cache
def innermost_function(program: Path, sources: Path, offsets: tuple[str, ...]) -> str | None:
    _, output = execute(["llvm-symbolizer-14", f"--obj={program}", *offsets])
    frames = re.findall(r"^(\w+)\n(/.*):\d+:\d+$", output, re.MULTILINE)
    return next((name for name, file in frames if Path(file).is_relative_to(sources)), None)


def place_of_crash(subject: Subject, crash: Path) -> str | None:
    """One build with AddressSanitizer judges the inputs of every tool."""
    program = build_with_asan(subject)
    command: list[str | Path] = ["env", ASAN_OPTIONS, program, "-timeout=10", crash]
    report = subprocess.run(command, capture_output=True, text=True, errors="replace").stderr
    stack = report.partition("ERROR: AddressSanitizer")[2].partition("\n\n")[0]
    offsets = re.findall(rf"\({re.escape(str(program))}\+(0x\w+)\)", stack)
    return innermost_function(program, subject.sources, tuple(offsets[:6])) if offsets else None


def measure(trial: Trial, tool: Tool, seconds: int, run: int) -> str:
    subject, folder = trial.subject, trial.run_folder(seconds, run)
    build_with_asan(subject)
    findings: dict[Path, tuple[float, Future[str | None]]] = {}

    def first_times() -> dict[str, float]:
        latest_first = reversed(findings.values())
        return {name: time for time, job in latest_first if job.done() and (name := job.result())}

    # The tool goes on while its findings are judged.
    with (
        ThreadPoolExecutor(1) as judge,
        Campaign(tool, subject, folder, trial.start == "seed", run) as campaign,
    ):

        def note_findings() -> None:
            time = round(min(campaign.seconds, seconds), 2)
            for file in campaign.files(tool.crashes):
                if file not in findings and file.stat().st_size:
                    findings[file] = (time, judge.submit(place_of_crash, subject, file))

        while campaign.seconds < seconds and not first_times().keys() >= set(subject.bugs):
            if not campaign.run_until(campaign.seconds + STEP_SECONDS):
                break
            note_findings()
        campaign.stop()
        note_findings()
    return save_result(folder, {"bugs": {seconds: first_times()}})


def median_time(trial: Trial, bug: str, seconds: int) -> str:
    times = [found.get(bug, math.inf) for found in trial.results(seconds).values()]
    if not times:
        return ""
    median, found = statistics.median(times), sum(map(math.isfinite, times))
    return f"{f'{median:.1f}' if math.isfinite(median) else 'none'} ({found}/{len(times)})"


def report(subjects: Sequence[Subject], starts: Sequence[str], ours: str, seconds: int) -> None:
    print(f"\nThe median CPU-seconds to find each bug (and the runs that did in {seconds})\n")
    print_header(["Release", "Function", "From", "Lodestone", *PEERS.values()])
    for subject in subjects:
        for bug in subject.bugs:
            for start in starts:
                trials = [Trial(subject, start, tool) for tool in (ours, *PEERS)]
                times = [median_time(trial, bug, seconds) for trial in trials]
                print(row([subject.name, f"`{bug}`", start, *times]))
