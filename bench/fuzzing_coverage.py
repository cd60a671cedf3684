"""Measures and reports the branches that each tool covers."""

import contextlib
import shutil
import statistics
from collections.abc import Sequence
from pathlib import Path

from common import print_header, row
from fuzzing_subjects import Subject
from fuzzing_tools import PEERS, Campaign, Lodestone, Tool
from fuzzing_trials import STARTS, Trial, save_result

# A peer's corpus is also counted at these times, for comparison with short runs.
EARLIER_SECONDS = (5, 10, 20, 30)


def save_inputs(campaign: Campaign, seconds: int) -> Path:
    """Fuzzers replace and delete their files, so those of the moment are linked into a folder."""
    saved = campaign.folder / f"inputs-{seconds}"
    saved.mkdir()
    patterns = [*campaign.tool.corpus, *campaign.tool.crashes, "seeds/*"]
    for index, file in enumerate(campaign.files(patterns)):
        with contextlib.suppress(FileNotFoundError):
            (saved / str(index)).hardlink_to(file)
    return saved


def measure(trial: Trial, tool: Tool, seconds: int, run: int) -> str:
    folder = trial.run_folder(seconds, run)
    inputs = {}
    with Campaign(tool, trial.subject, folder, trial.start == "seed", run) as campaign:
        for earlier in () if isinstance(tool, Lodestone) else EARLIER_SECONDS:
            if earlier < seconds:
                campaign.run_until(earlier)
                inputs[earlier] = save_inputs(campaign, earlier)
        campaign.run_until(seconds)
        campaign.stop()
    inputs[seconds] = save_inputs(campaign, seconds)
    result = {
        "branches": {time: trial.subject.count_branches(saved) for time, saved in inputs.items()},
        "cpu_seconds": round(campaign.seconds, 2),
        "inputs": len(campaign.files(tool.corpus)),
        "crashes": len(campaign.files(tool.crashes)),
        "restarts": campaign.restarts,
    }
    for saved in inputs.values():
        shutil.rmtree(saved)
    return save_result(folder, result)


def median_branches(trial: Trial, seconds: int) -> float | None:
    counts: list[int] = list(trial.results(seconds).values())
    return statistics.median(counts) if counts else None


def report(half: str, subjects: Sequence[Subject], ours: str, seconds: int) -> None:
    print(
        f"\nThe {half} half: branches after {seconds} CPU-seconds, the median of (so many) runs\n"
    )
    rivals = [*PEERS.values(), "better"]
    print_header(["Library", "From", "Lodestone", *PEERS.values(), *(f"/ {one}" for one in rivals)])
    ratios: dict[str, list[list[float]]] = {start: [] for start in STARTS}
    for subject in subjects:
        for start in STARTS:
            trials = [Trial(subject, start, tool) for tool in (ours, *PEERS)]
            medians = [median_branches(trial, seconds) for trial in trials]
            cells = [
                "" if median is None else f"{median:,.0f} ({len(trial.results(seconds))})"
                for trial, median in zip(trials, medians, strict=True)
            ]
            quotients = []
            if None not in medians:
                own, *theirs = filter(None, medians)
                quotients = [own / peer for peer in (*theirs, max(theirs))]
                ratios[start].append(quotients)
            cells += [f"{quotient:.2f}" for quotient in quotients] or [""] * len(rivals)
            print(row([subject.name, start, *cells]))
    for start, rows in {**ratios, "both": sum(ratios.values(), [])}.items():
        if rows:
            means = [f"{statistics.geometric_mean(each):.2f}" for each in zip(*rows, strict=True)]
            print(row([f"Mean of {len(rows)}", start, *[""] * (1 + len(PEERS)), *means]))
