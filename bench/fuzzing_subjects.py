"""The subjects of the fuzzing benchmark, and their builds."""

import fcntl
import hashlib
import json
import os
import tempfile
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from common import ROOT, BenchmarkError, Library, execute

SUBJECTS = ROOT / "bench/subjects/fuzz"
# Debian 12's AFL++ is built on this version, so libFuzzer and the coverage build have it too.
CLANG = "clang-14"
# Continuous mode keeps the counters in a mapped file, so a crash loses none.
COUNTERS = ["-fprofile-instr-generate", "-fcoverage-mapping"]
COUNTERS += ["-mllvm", "-runtime-counter-relocation"]


class Crate(Library):
    """A crate that holds an old release of a C library."""

    def fetch(self) -> Path:
        cargo = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        pattern = f"registry/src/*/{self.package}-{self.version}"
        if not any(cargo.glob(pattern)):
            # This downloads and unpacks it, and runs none of its code.
            execute(["cargo", "info", "--registry=crates-io", f"{self.package}@{self.version}"])
        return find_files(cargo, [pattern])[0]


def find_files(folder: Path, patterns: Sequence[str]) -> list[Path]:
    files = []
    for pattern in patterns:
        if not (found := sorted(folder.glob(pattern))):
            raise BenchmarkError(f"{folder} has no {pattern}")
        files += found
    return files


@dataclass(frozen=True)
class Subject:
    name: str
    harness: Path
    length: int
    seed: Path
    flags: list[str]
    library: Library
    work: Path
    dependency: Library | None
    bugs: list[str]

    @cached_property
    def sources(self) -> Path:
        return self.library.fetch()

    @cached_property
    def folder(self) -> Path:
        """Holds the builds and measurements. A subject that changes gets another."""
        files = [self.harness, SUBJECTS / "harness.h", self.seed]
        files += sorted((SUBJECTS / "config" / self.harness.stem).glob("*.h"))
        library = (self.library.package, self.library.version, self.library.files)
        recipe = (self.length, self.flags, library, [file.read_bytes() for file in files])
        digest = hashlib.sha256(repr(recipe).encode()).hexdigest()
        folder = self.work / f"{self.name}-{digest[:8]}"
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def build(self, name: str, compiler: Sequence[str | Path]) -> Path:
        program = self.folder / name
        with open(self.folder / f".{name}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not program.exists():
                draft = self.folder / f".{name}"
                execute([*compiler, *self.compiler_arguments(), "-o", draft])
                draft.rename(program)
        return program

    def compiler_arguments(self) -> list[str | Path]:
        files = [self.harness, *find_files(self.sources, self.library.files)]
        flags = [flag.format(library=self.sources, bench=ROOT / "bench") for flag in self.flags]
        if self.dependency:
            sources = self.dependency.fetch()
            files += find_files(sources, self.dependency.files)
            flags.append(f"-I{sources}")
        flags += ["-w", "-DNDEBUG"]
        cxx = ["-lstdc++", "-fsanitize-link-c++-runtime"] if self.harness.suffix == ".cc" else []
        return [f"-I{SUBJECTS}/config/{self.harness.stem}", *flags, *files, *cxx, "-lm"]

    def count_branches(self, inputs: Path) -> int:
        """The outcomes of the library's branches that the files in a folder take."""
        program = self.build("coverage", [CLANG, *COUNTERS, SUBJECTS / "replay.c"])
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            profile = f"LLVM_PROFILE_FILE={scratch}/raw%c"
            execute(["env", profile, program, str(self.length), inputs])
            execute(["llvm-profdata-14", "merge", f"{scratch}/raw", "-o", f"{scratch}/merged"])
            options = ["-summary-only", f"-instr-profile={scratch}/merged"]
            _, output = execute(["llvm-cov-14", "export", *options, program])
        return sum(
            file["summary"]["branches"]["covered"]
            for file in json.loads(output[output.index("{") :])["data"][0]["files"]
            if Path(file["filename"]).is_relative_to(self.sources)
        )


def read_subject(name: str, table: dict[str, Any], work: Path) -> Subject:
    return Subject(
        name=name,
        harness=find_files(SUBJECTS, [table.get("harness", name) + ".c*"])[0],
        length=table["length"],
        seed=SUBJECTS / "seeds" / table["seed"],
        flags=table["flags"],
        library=Crate(**table["crate"]) if "crate" in table else Library(**table["library"]),
        work=work,
        dependency=Library(**table["dependency"]) if "dependency" in table else None,
        bugs=table.get("bugs", []),
    )


def read_halves(work: Path, listing: str) -> dict[str, list[Subject]]:
    halves: dict[str, list[Subject]] = {"tuning": [], "held-out": []}
    for name, table in tomllib.loads((SUBJECTS / listing).read_text()).items():
        halves[table["half"]].append(read_subject(name, table, work))
    return halves


def read_releases(work: Path) -> list[Subject]:
    tables = tomllib.loads((SUBJECTS / "releases.toml").read_text())
    return [read_subject(name, table, work) for name, table in tables.items()]
