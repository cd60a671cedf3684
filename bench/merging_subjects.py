"""What the merging benchmark runs, and how each subject becomes bitcode.

A library's bitcode is cached under a hash of its settings and of our headers for it. Its own files
are fixed by its version.
"""

import hashlib
import os
import re
import tempfile
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import speed_subjects
from common import CLANG, INCLUDE, LINK, ROOT, Library, compile_and_link, execute

DRIVERS = ROOT / "bench/merging"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lodestone/bench")
LOOPS = {"span": ["-DCAP=200", '-DSET="ab"'], "chained": ["-DCAP=150"], "memspn": []}


@dataclass(frozen=True)
class Subject:
    name: str
    # What a driver's loops do. The other subjects have none.
    kind: str | None
    # Takes a scratch folder, and returns the bitcode.
    build: Callable[[Path], Path]


@dataclass(frozen=True)
class Template:
    file: str
    ones: list[str]
    values: dict[str, str]

    def fill(self, library: Path, folder: Path) -> None:
        values = dict.fromkeys(self.ones, "1") | self.values
        source = library / self.file
        text = re.sub(r"@(\w+)@", lambda name: values.get(name[1], "0"), source.read_text())
        (folder / source.stem).write_text(text)


@dataclass(frozen=True)
class CodeBase:
    name: str
    capacity: int
    flags: list[str]
    library: Library
    template: Template | None

    @property
    def config(self) -> Path:
        return DRIVERS / "config" / self.name

    def clang(self, library: Path, generated: Path) -> list[str | Path]:
        flags = [flag.replace("{library}", str(library)) for flag in self.flags]
        return [*CLANG, f"-I{self.config}", f"-I{generated}", *flags]


def build_library(base: CodeBase, library: Path) -> Path:
    """Returns the folder that holds library.bc and the filled-in template."""
    headers = [file.read_bytes() for file in sorted(base.config.iterdir())]
    digest = hashlib.sha256(repr((CLANG, base, headers)).encode()).hexdigest()
    built = CACHE / f"{base.name}-{digest[:16]}"
    if not built.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            folder = Path(scratch, "built")
            folder.mkdir()
            if base.template:
                base.template.fill(library, folder)
            sources = [library / file for file in base.library.files]
            compiler = base.clang(library, folder)
            compile_and_link(compiler, sources, Path(scratch), folder / "library.bc")
            folder.rename(built)
    return built


def build_driver(base: CodeBase, driver: str, folder: Path) -> Path:
    library = base.library.fetch()
    built = build_library(base, library)
    part, bitcode = folder / "driver.bc", folder / f"{base.name}-{driver}.bc"
    flags = [INCLUDE, f"-DDRIVER=drive_{driver}", f"-DCAPACITY={base.capacity}"]
    execute([*base.clang(library, built), *flags, DRIVERS / f"{base.name}.c", "-o", part])
    execute([LINK, "--only-needed", part, built / "library.bc", "-o", bitcode])
    return bitcode


def build_loops(name: str, folder: Path) -> Path:
    source, bitcode = ROOT / f"bench/subjects/merging/{name}.c", folder / f"{name}.bc"
    execute([*CLANG, INCLUDE, *LOOPS[name], source, "-o", bitcode])
    return bitcode


def read_drivers() -> list[Subject]:
    drivers = []
    for name, table in tomllib.loads((DRIVERS / "drivers.toml").read_text()).items():
        template = Template(**table["template"]) if "template" in table else None
        library = Library(**table["library"])
        base = CodeBase(name, table["capacity"], table["flags"], library, template)
        drivers += [
            Subject(f"{name}-{driver}", kind, partial(build_driver, base, driver))
            for kind, names in table["drivers"].items()
            for driver in names
        ]
    return drivers


def read_others() -> list[Subject]:
    """Our own loops, then the speed benchmark's subjects."""
    loops = [Subject(name, None, partial(build_loops, name)) for name in LOOPS]
    programs = [one for one in speed_subjects.read_subjects().values() if not one.is_held_out]
    return loops + [Subject(one.name, None, partial(speed_subjects.build, one)) for one in programs]
