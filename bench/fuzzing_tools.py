"""How each tool of the fuzzing benchmark is built for, started and read."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Protocol, Self

from common import BenchmarkError, execute
from fuzzing_processes import MeteredProcess
from fuzzing_subjects import CLANG, SUBJECTS, Subject

PEERS = {"libfuzzer": "libFuzzer", "afl": "AFL++"}
OPTIMISED = ["-O2", "-gline-tables-only"]
# Names for stack traces and searches for leaks would take time from fuzzing.
ASAN_OPTIONS = "ASAN_OPTIONS=symbolize=0:detect_leaks=0:allocator_may_return_null=1"


class Tool(Protocol):
    """A tool runs in a folder of its own, where `seeds` holds the seed, if there is one."""

    @property
    def name(self) -> str: ...

    @property
    def corpus(self) -> Sequence[str]:
        """Patterns for the inputs that it keeps."""

    @property
    def crashes(self) -> Sequence[str]:
        """Patterns for the inputs that it reports."""

    def prepare(self, subject: Subject, folder: Path, run: int) -> list[str | Path]:
        """Builds what is missing, and returns the command."""


def build_with_asan(subject: Subject) -> Path:
    return subject.build("libfuzzer", [CLANG, *OPTIMISED, "-fsanitize=fuzzer,address"])


class LibFuzzer:
    name = "libfuzzer"
    corpus = ("corpus/*", "timeout-*", "oom-*")
    crashes = ("crash-*",)

    def prepare(self, subject: Subject, folder: Path, run: int) -> list[str | Path]:
        (folder / "corpus").mkdir()
        options = [f"-max_len={subject.length}", "-timeout=2", "-print_funcs=0", "-detect_leaks=0"]
        return ["env", ASAN_OPTIONS, build_with_asan(subject), *options, "corpus", "seeds"]


class Afl:
    name = "afl"
    corpus = ("out/default/queue/id*", "out/default/hangs/id*")
    crashes = ("out/default/crashes/id*",)

    def prepare(self, subject: Subject, folder: Path, run: int) -> list[str | Path]:
        compiler = ["afl-clang-fast", *OPTIMISED, "-fsanitize=fuzzer"]
        # The compiler collects the constants that the program compares with.
        dictionary = subject.folder / "afl.dict"
        dictionary.touch()
        settings = [f"AFL_LLVM_DICT2FILE={dictionary}"]
        if subject.bugs:
            # Most of them do not crash a plain build.
            settings.append("AFL_USE_ASAN=1")
        program = subject.build("afl", ["env", *settings, *compiler, SUBJECTS / "afl_cmplog.c"])
        cmplog = subject.build("afl-cmplog", ["env", "AFL_LLVM_CMPLOG=1", *compiler])
        if not any((folder / "seeds").iterdir()):
            # It needs an input, and this is the one that libFuzzer gives itself.
            (folder / "seeds/newline").write_text("\n")
        environment = ["AFL_NO_UI=1", "AFL_NO_AFFINITY=1", "AFL_SKIP_CPUFREQ=1"]
        environment += ["AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1"]
        # It gets no `-s`, with which it would stop preferring fast inputs.
        options = ["-i", "seeds", "-o", "out", "-G", str(subject.length), "-t", "1000", "-l", "2"]
        if dictionary.stat().st_size:
            options += ["-x", str(dictionary)]
        return ["env", *environment, "afl-fuzz", *options, "-c", cmplog, "--", program]


@dataclass(frozen=True)
class Lodestone:
    binary: Path
    options: Sequence[str]
    name: str
    corpus = ("out/corpus/[!.]*",)
    crashes = ("out/crashes/[!.]*",)

    def prepare(self, subject: Subject, folder: Path, run: int) -> list[str | Path]:
        # Linking needs a `main`. It is never explored, since the entry point is named.
        main = SUBJECTS / "replay.c"
        program = subject.build("lodestone", [self.binary, "cc", main])
        options = ["--entry-point=LLVMFuzzerTestOneInput", f"--max-len={subject.length}"]
        command: list[str | Path] = [self.binary, "run", program, *options, "-j1", "--assume=all"]
        # The first run with a clang compiles the C library into a cache.
        execute([*command, "--max-time=1ms", "-o", folder / "warm-up"], statuses=(0, 1))
        if any((folder / "seeds").iterdir()):
            command.append("--corpus=seeds")
        return [*command, "-o", "out", f"--seed={run}", *self.options]


class Campaign:
    """One tool fuzzing one subject, in a folder that is emptied first."""

    def __init__(
        self, tool: Tool, subject: Subject, folder: Path, has_seed: bool, run: int
    ) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "seeds").mkdir(parents=True)
        if has_seed:
            shutil.copy(subject.seed, folder / "seeds")
        self.tool, self.folder = tool, folder
        self.command = tool.prepare(subject, folder, run)
        self.restarts, self.earlier_seconds = 0, 0.0
        self.process = self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.process.kill()

    def start(self) -> MeteredProcess:
        return MeteredProcess(self.command, self.folder / "log")

    @property
    def seconds(self) -> float:
        return self.earlier_seconds + self.process.seconds

    def run_until(self, seconds: float) -> bool:
        """Returns whether the tool is still running."""
        while True:
            self.process.run_until(seconds - self.earlier_seconds)
            if self.process.is_running:
                return True
            if not isinstance(self.tool, LibFuzzer):
                self.check_status()
                return False
            # libFuzzer ends at each finding. It loses less by starting again from its corpus than
            # in fork mode, which merges corpora all the time.
            self.earlier_seconds, self.restarts = self.seconds, self.restarts + 1
            self.process = self.start()

    def stop(self) -> None:
        self.process.interrupt()
        if not isinstance(self.tool, LibFuzzer):
            self.check_status()

    def check_status(self) -> None:
        status = self.process.process.returncode
        if status not in ((0, 1, 130) if isinstance(self.tool, Lodestone) else (0,)):
            log = (self.folder / "log").read_text(errors="replace")
            ending = "did not stop" if status is None else f"exited with {status}"
            raise BenchmarkError(f"{self.tool.name} {ending}:\n{log[-2000:]}")

    def files(self, patterns: Sequence[str]) -> list[Path]:
        return [file for pattern in patterns for file in self.folder.glob(pattern)]
