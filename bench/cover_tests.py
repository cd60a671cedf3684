"""Measures the unit tests that `lodestone cover` has written for a library."""

import hashlib
import json
import os
import random
import re
import shutil
import signal
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from common import execute
from cover_libraries import Library

CLANG = "clang-19"
STYLE = "{BasedOnStyle: GNU, ColumnLimit: 60, SortIncludes: Never}"
SEED = 1
SECONDS_PER_MUTANT = 20
SKIPPED = r"/\*.*?\*/|//[^\n]*|\"(?:\\.|[^\"\\])*\"|'(?:\\.|[^'\\])*'"
OPERATORS = r"->|<<=?|>>=?|\+\+|--|&&|\|\||[-+<>=!]=?|(?<![\w.])\d+(?![\w.])"
PAIRS = ["< <=", "> >=", "== !=", "&& ||", "+ -", "+= -=", "++ --", "<< >>"]
SWAPS = {a: b for pair in PAIRS for a, b in (pair.split(), pair.split()[::-1])}
# A line that is one assignment or one call.
STATEMENT = (
    r"(?m)^[ \t]*(?!return\b)[*(]*[\w.>\-\[\]]+\)?[ \t]*([-+|&]?=[^=;{}\n]*|\([^;{}\n]*\));[ \t]*$"
)


@dataclass(frozen=True)
class Mutant:
    source: Path
    start: int
    end: int
    replacement: str


@dataclass(frozen=True)
class Suite:
    library: Library
    folder: Path
    """The library's sources."""
    tests: Path
    scratch: Path

    def passes(self, *variables: str) -> bool:
        """Builds and runs the tests as a user would."""
        make = ["make", "-C", str(self.tests), *variables]
        return subprocess.run(make, capture_output=True, check=False).returncode == 0

    def lines(self) -> dict[Path, dict[int, bool]]:
        """For each line that gcov counts in the library's C files, whether a test runs it."""
        self.passes("CC=gcc", "CFLAGS=--coverage")
        lines: dict[Path, dict[int, bool]] = {it: {} for it in self.library.sources(self.folder)}
        for notes in self.tests.glob("library*.gcno"):
            gcov = ["gcov", "--json-format", "--stdout", notes.name]
            report = subprocess.run(gcov, capture_output=True, check=True, cwd=self.tests).stdout
            for file in json.loads(report)["files"]:
                own = lines.get((self.tests / file["file"]).resolve(), {})
                own.update((line["line_number"], line["count"] > 0) for line in file["lines"])
        return lines

    def passes_after_edits(self) -> bool:
        """With a copy of the library that has another layout, and other names for its locals."""
        copy = shutil.copytree(self.folder, self.scratch / "edited")
        macros = " ".join(
            " ".join(re.findall(r"#\s*define(?:\\\n|.)*", header.read_text(errors="replace")))
            for header in copy.rglob("*.h")
        )
        for source in self.library.sources(copy):
            flags = ["-w", "-g", "-S", "-emit-llvm", *self.library.flags(copy)]
            _, code = execute([CLANG, *flags, source, "-o", "-"])
            others = re.findall(r'!DI(?!LocalVariable)\w+\([^\n]*?name: "(\w+)"', code)
            names = set(re.findall(r'DILocalVariable\(name: "([a-zA-Z]\w*)"', code))
            # A macro may put a name together.
            ends = tuple(re.findall(r"##\s*(\w+)", source.read_text("latin-1")))
            names = {name for name in names if not name.endswith(ends)}
            rename(source, names - set(others) - set(re.findall(r"\w+", macros)))
            execute(["clang-format-19", "-i", f"--style={STYLE}", source])
        root = Path(json.loads((self.tests / "../run.json").read_text())["interface"]["root"])
        return self.passes(f"SOURCE_DIR={copy / root.relative_to(self.folder)}")

    def compile(self, source: Path, output: Path, beside: Path) -> bytes | None:
        """Gives a digest of the machine code, or nothing if the source does not compile."""
        flags = ["-O1", "-w", f"-I{beside}", *self.library.flags(self.folder)]
        command = ["gcc", *flags, "-c", "-x", "c", "-", "-o", str(output)]
        done = subprocess.run(command, input=source.read_bytes(), capture_output=True, check=False)
        return hashlib.sha256(output.read_bytes()).digest() if done.returncode == 0 else None

    def caught(self, lines: dict[Path, dict[int, bool]], count: int) -> int:
        """Of so many mutants. One that does not compile, or gives the same code, is not counted."""
        sources = [*lines, self.tests / "tests.c", self.tests / "check.c"]
        objects = {source: self.scratch / f"{index}.o" for index, source in enumerate(sources)}
        digests = {it: self.compile(it, objects[it], it.parent) for it in lines}
        folders = [f"-I{it.parent}" for it in lines]
        for source in sources[-2:]:
            flags = [*folders, *self.library.flags(self.folder)]
            execute(["gcc", "-w", *flags, "-c", source, "-o", objects[source]])

        def verdict(numbered: tuple[int, Mutant]) -> bool | None:
            folder, mutant = self.scratch / f"mutant{numbered[0]}", numbered[1]
            folder.mkdir()
            text = mutant.source.read_text("latin-1")
            changed = text[: mutant.start] + mutant.replacement + text[mutant.end :]
            (folder / "own.c").write_text(changed, "latin-1")
            digest = self.compile(folder / "own.c", folder / "own.o", mutant.source.parent)
            if digest in (None, digests[mutant.source]):
                return None
            rest = [path for source, path in objects.items() if source != mutant.source]
            execute(["gcc", folder / "own.o", *rest, "-lm", "-o", folder / "tests"])
            return fails(folder / "tests")

        drawn = [it for source, own in lines.items() for it in mutants(source, set(own))]
        random.Random(SEED).shuffle(drawn)
        verdicts: list[bool] = []
        waiting = list(enumerate(drawn))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            while (missing := count - len(verdicts)) and waiting:
                verdicts += [it for it in pool.map(verdict, waiting[:missing]) if it is not None]
                del waiting[:missing]
        return sum(verdicts)


def fails(tests: Path) -> bool:
    """It stops at the first test that fails. Tests that do not end count as failed."""
    command = ["timeout", str(SECONDS_PER_MUTANT), "stdbuf", "-oL", str(tests)]
    with subprocess.Popen(
        command,
        cwd=tests.parent,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        first = process.stdout.readline() if process.stdout else b""
        os.killpg(process.pid, signal.SIGKILL)
    return not re.fullmatch(rb"(\d+) of \1 tests passed.\n", first)


def rename(source: Path, names: set[str]) -> None:
    def new(match: re.Match[str]) -> str:
        return f"{match[0]}_renamed" if match[0] in names else match[0]

    tokens = rf"{SKIPPED}|#\s*include[^\n]*|#\s*\w+|\w+"
    source.write_text(re.sub(tokens, new, source.read_text("latin-1"), flags=re.S), "latin-1")


def mutants(source: Path, lines: set[int]) -> Iterator[Mutant]:
    """On the lines that have code, whether or not a test runs them."""
    text = source.read_text("latin-1")
    code = re.sub(SKIPPED, lambda match: re.sub(".", " ", match[0]), text, flags=re.S)
    changes = [(match, ";") for match in re.finditer(STATEMENT, code)]
    for match in re.finditer(OPERATORS, code):
        if match[0].isdigit():
            changes.append((match, str(int(match[0]) + 1)))
        elif match[0] in SWAPS:
            changes.append((match, SWAPS[match[0]]))
    for match, replacement in changes:
        if code.count("\n", 0, match.start()) + 1 in lines:
            yield Mutant(source, match.start(), match.end(), replacement)
