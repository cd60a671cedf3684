"""The merging benchmark's raw results, and the Markdown tables made from them.

A run that did not finish counts as the time limit, and is never taken for a finished one.
"""

import json
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from common import BenchmarkError

FORMAT_VERSION = 1
FIXED_MODES = ["none", "standard", "quantified"]
MODES = {mode: [f"--merge={mode}"] for mode in [*FIXED_MODES, "auto"]}
ABLATIONS = {
    f"without {part}": [*MODES["quantified"], f"--merge-without={part}"]
    for part in ["incremental", "branches", "diagram", "strip", "duplicate", "repair"]
} | {"native quantifiers": [*MODES["quantified"], "--native-quantifiers"]}
STAGES = {"diagram": "diagram"} | {
    stage: f"quantified-{stage}" for stage in ["strip", "duplicate", "repair", "fall-back"]
}
AUTO_FACTOR, AUTO_SLACK_SECONDS = 1.5, 0.5


@dataclass(frozen=True)
class Run:
    cpu_seconds: float
    megabytes: float
    # The contents of summary.json, or else why there are none.
    summary: dict[str, Any] | None
    error: str | None = None

    @property
    def gaps(self) -> set[str]:
        return {gap["reason"] for gap in self.summary["gaps"]} if self.summary else set()

    @property
    def finished(self) -> bool:
        """Every path was explored, up to the capacity."""
        exhausted = self.summary is not None and self.summary["stop"] == "exhausted"
        return exhausted and self.gaps <= {"capacity"}

    @property
    def timed_out(self) -> bool:
        return self.summary is not None and self.summary["stop"] == "time"

    @property
    def bugs(self) -> frozenset[tuple[object, ...]]:
        bugs = self.summary["bugs"] if self.summary else []
        return frozenset((bug["kind"], bug["file"], bug["line"], bug["function"]) for bug in bugs)

    def count(self, *keys: str) -> int:
        """A figure of the summary, which leaves out some that are zero."""
        found: Any = self.summary
        for key in keys:
            found = (found or {}).get(key)
        return int(found or 0)

    @property
    def covered(self) -> int:
        return self.count("coverage", "instructions_covered")

    @property
    def paths(self) -> int:
        return self.count("paths", "completed") + self.count("paths", "failed")


@dataclass(frozen=True)
class Row:
    name: str
    # Only drivers have one.
    kind: str | None
    # By mode or ablation.
    runs: dict[str, Run]


@dataclass(frozen=True)
class Results:
    limit: float
    rows: list[Row]

    def save(self, file: Path) -> None:
        file.write_text(json.dumps({"version": FORMAT_VERSION, **asdict(self)}, indent=1) + "\n")

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            saved = json.loads(file.read_text())
            if saved["version"] != FORMAT_VERSION:
                raise BenchmarkError(f"{file} has version {saved['version']}, not {FORMAT_VERSION}")
            rows = [
                Row(row["name"], row["kind"], {key: Run(**run) for key, run in row["runs"].items()})
                for row in saved["rows"]
            ]
            return cls(saved["limit"], rows)
        except (ValueError, KeyError, TypeError) as error:
            raise BenchmarkError(f"{file} does not hold saved results: {error!r}") from error

    def having(self, *modes: str) -> list[Row]:
        return [row for row in self.rows if set(modes) <= row.runs.keys()]

    def drivers(self, *modes: str) -> list[Row]:
        return [row for row in self.having(*modes) if row.kind]

    @property
    def modes(self) -> list[str]:
        return [mode for mode in MODES if self.having(mode)]

    def seconds(self, run: Run) -> float:
        return min(run.cpu_seconds, self.limit) if run.finished else self.limit

    def speed_up(self, row: Row, mode: str, over: str) -> float:
        return self.seconds(row.runs[over]) / self.seconds(row.runs[mode])


def outcome(run: Run) -> str:
    if run.finished:
        return f"{run.cpu_seconds:.2f}"
    return "time-out" if run.timed_out else "lost paths" if run.gaps else "failed"


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    if rows:
        rule = ["---"] + ["---:"] * (len(header) - 1)
        lines = [f"| {' | '.join(cells)} |" for cells in [header, rule, *rows]]
        yield "\n".join([f"### {title}", "", *lines])


def every_subject(results: Results) -> Iterator[str]:
    modes, rows = results.modes, []
    for row in results.having(*modes):
        runs = [row.runs[mode] for mode in modes]
        megabytes = " / ".join(f"{run.megabytes:.0f}" for run in runs)
        paths = " / ".join(f"{run.paths:,}" for run in runs)
        bugs = " / ".join(str(len(run.bugs)) for run in runs)
        rows.append([row.name, row.kind or "", *map(outcome, runs), megabytes, paths, bugs])
    header = ["Subject", "Kind", *modes, "Peak MB", "Paths", "Bugs"]
    yield from table("CPU seconds in each mode", header, rows)


def speed_ups(results: Results) -> Iterator[str]:
    rows = []
    for other in "standard", "none":
        drivers = results.drivers("quantified", other)
        ratios = [
            results.speed_up(row, "quantified", other)
            for row in drivers
            if row.runs["quantified"].finished or row.runs[other].finished
        ]
        if ratios:
            figures = [statistics.geometric_mean(ratios), min(ratios), max(ratios)]
            counted = f"{len(ratios)} of {len(drivers)}"
            rows.append([other, counted, *(f"{figure:.2f}" for figure in figures)])
    header = ["Against", "Drivers that either finishes", "Geometric mean", "Lowest", "Highest"]
    yield from table("Speed-up of quantified", header, rows)


def coverage(results: Results) -> Iterator[str]:
    """For each driver that a comparison of times leaves out."""
    modes, rows = results.modes, []
    for row in results.drivers(*modes):
        unfinished = {mode for mode in modes if not row.runs[mode].finished}
        if unfinished == set(modes) or (
            "quantified" in unfinished and unfinished & {"none", "standard"}
        ):
            total = max(row.runs[mode].count("coverage", "instructions") for mode in modes)
            rows.append(
                [row.name, *(f"{row.runs[mode].covered:,}" for mode in modes), f"{total:,}"]
            )
    yield from table("Instructions covered by unfinished drivers", ["Driver", *modes, "Of"], rows)


def stages(results: Results) -> Iterator[str]:
    counts = Counter[str]()
    for row in results.drivers("quantified"):
        for stage, tier in STAGES.items():
            counts[stage] += row.runs["quantified"].count("statistics", "queries", tier)
    if total := counts.total():
        counts["before the fall-back"] = total - counts["fall-back"]
        rows = [[stage, f"{count:,}", f"{count / total:.2%}"] for stage, count in counts.items()]
        yield from table("Queries on merged paths", ["Settled by", "Queries", "Share"], rows)


def auto(results: Results) -> Iterator[str]:
    rows, verdicts = [], Counter[str]()
    for row in results.having(*MODES):
        best = min(FIXED_MODES, key=lambda mode: results.seconds(row.runs[mode]))
        allowed = AUTO_FACTOR * results.seconds(row.runs[best]) + AUTO_SLACK_SECONDS
        if row.runs["auto"].finished:
            verdict = "yes" if row.runs["auto"].cpu_seconds <= allowed else "no"
        elif row.runs["auto"].timed_out and allowed > results.limit:
            verdict = "unknown"
        else:
            verdict = "no"
        verdicts[verdict] += 1
        fixed = (
            f"{best}, {outcome(row.runs[best])}" if row.runs[best].finished else "(all unfinished)"
        )
        rows.append([row.name, fixed, f"{allowed:.2f}", outcome(row.runs["auto"]), verdict])
    title = f"auto against {AUTO_FACTOR} times the best fixed mode, plus {AUTO_SLACK_SECONDS} s"
    yield from table(title, ["Subject", "Best fixed mode", "Allowed", "auto", "Within"], rows)
    if rows:
        yield (
            f"`auto` is within the bound on {verdicts['yes']} subjects and beyond it on "
            f"{verdicts['no']}; the time limit hides the answer on {verdicts['unknown']}."
        )


def ablations(results: Results) -> Iterator[str]:
    rows = []
    for ablation in ABLATIONS:
        if drivers := results.drivers("quantified", ablation):
            ratios = {row.name: results.speed_up(row, "quantified", ablation) for row in drivers}
            worst = max(ratios, key=ratios.__getitem__)
            runs = [row.runs[ablation] for row in drivers]
            cells = [
                f"{sum(run.finished for run in runs)} of {len(runs)}",
                f"{statistics.geometric_mean(ratios.values()):.2f}",
                f"{ratios[worst]:.2f} ({worst})",
                f"{max(run.megabytes for run in runs):.0f}",
            ]
            rows.append([ablation, *cells])
    header = ["Variant", "Drivers finished", "Slow-down, geometric mean", "Highest", "Peak MB"]
    yield from table("Ablations of quantified", header, rows)


def faults(results: Results) -> Iterator[str]:
    """What should not happen at any speed: failures, lost paths and modes that disagree."""
    for row in results.rows:
        for mode, run in row.runs.items():
            if run.error:
                yield f"{row.name}, {mode}: {run.error.strip().splitlines()[-1]}"
            elif gaps := run.gaps - {"capacity"}:
                yield f"{row.name}, {mode}: lost paths ({', '.join(sorted(gaps))})"
        finished = {mode: run for mode, run in row.runs.items() if run.finished}
        if len({(run.bugs, run.covered) for run in finished.values()}) > 1:
            found = [
                f"{mode} has {len(run.bugs)} bugs and {run.covered} instructions"
                for mode, run in finished.items()
            ]
            yield f"{row.name}: the modes disagree: {'; '.join(found)}"


def agreement(results: Results) -> Iterator[str]:
    compared = sum(sum(run.finished for run in row.runs.values()) > 1 for row in results.rows)
    if found := [f"- {fault}" for fault in faults(results)]:
        yield "\n".join(["### Faults", "", *found])
    elif compared:
        yield f"Bugs and coverage agree on all {compared} subjects that several modes finish."


def report(results: Results) -> str:
    sections = [every_subject, speed_ups, coverage, stages, auto, ablations, agreement]
    parts = [part for section in sections for part in section(results)]
    return "\n\n".join([f"The time limit is {results.limit:g} s.", *parts])
