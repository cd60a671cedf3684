"""An output folder, and the commands of Lodestone that work on it."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

BUG, BAD_INPUT, INTERNAL, INCOMPLETE = 1, 2, 3, 4


class LodestoneError(Exception):
    """The run cannot go on. Its folder keeps all that was combined."""

    def __init__(self, message: str, status: int = INTERNAL) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Folder:
    path: Path
    lodestone: str

    def begin(self, command: Sequence[str]) -> None:
        """Creates the folder with `run` or `cover`, and stops that at once."""
        end = command.index("--") if "--" in command else len(command)
        for word in command[:end]:
            if word.startswith("-o") or word.partition("=")[0] in ("--output-dir", "--max-time"):
                advice = "the folder and --max-time come before it"
                raise LodestoneError(f"{word} cannot follow `{command[0]}`: {advice}", BAD_INPUT)
        ours = [f"--output-dir={self.path}", "--max-time=1ms"]
        self._call(*command[:end], *ours, *command[end:])

    def split(self, count: int, into: Path, running: Iterable[Path]) -> list[Path]:
        others = [f"--except={unit}" for unit in running]
        options = [f"--count={count}", f"--output-dir={into}", *others]
        printed = self._call("unit", "split", *options, "--", self.path)
        return [Path(os.fsdecode(line)) for line in printed.splitlines()]

    def combine(self, results: Iterable[Path]) -> None:
        self._call("unit", "combine", "--no-summary", "--", self.path, *results)

    def summarise(self) -> None:
        self._call("unit", "combine", "--", self.path)

    def show(self) -> None:
        subprocess.run([self.lodestone, "show", "--", self.path])

    def status(self) -> int:
        """That of `lodestone run`: 1 for a new bug, and 4 for a gap that is not allowed."""
        summary = json.loads((self.path / "summary.json").read_bytes())
        gate = json.loads((self.path / "run.json").read_bytes()).get("gate", {})
        real = [bug for bug in summary["bugs"] if bug["reached_from"] != "fragment"]
        if any("standing" not in bug for bug in real):
            return BUG
        return INCOMPLETE if gate.get("requires_complete") and not summary["complete"] else 0

    def _call(self, *words: str | Path) -> bytes:
        try:
            done = subprocess.run([self.lodestone, *words], capture_output=True)
        except OSError as error:
            message = f"cannot run {self.lodestone}: {error.strerror}. Name it with --lodestone"
            raise LodestoneError(message, BAD_INPUT) from error
        remarks = done.stderr.decode(errors="replace")
        if done.returncode not in (0, BUG, INCOMPLETE):
            message = remarks.strip().removeprefix("error: ")
            status = BAD_INPUT if done.returncode == BAD_INPUT else INTERNAL
            raise LodestoneError(message or f"lodestone ended with {done.returncode}", status)
        # The last line of a run that was stopped at once offers `resume`, and we go on anyway.
        sys.stderr.write(remarks.partition("To go on: ")[0])
        return done.stdout
