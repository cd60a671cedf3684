"""The subjects of bench/subjects.toml, and how each becomes bitcode."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from common import CLANG, INCLUDE, ROOT, Library, compile_and_link


@dataclass(frozen=True)
class Subject:
    name: str
    program: Path
    paths: tuple[int, int]
    length: int | None
    flags: list[str]
    klee_options: list[str]
    library: Library | None
    is_held_out: bool = False


def read_subjects(beside_klee: bool = False) -> dict[str, Subject]:
    tables = tomllib.loads((ROOT / "bench/subjects.toml").read_text())
    if beside_klee:
        tables = {name: table | table.get("shorter", {}) for name, table in tables.items()}
    return {
        name: Subject(
            name=name,
            program=ROOT / "bench/subjects" / table["program"],
            paths=(table["paths"][0], table["paths"][1]),
            length=table.get("length"),
            flags=table.get("flags", []),
            klee_options=table.get("klee_options", []),
            library=Library(**table["library"]) if "library" in table else None,
            is_held_out=table.get("is_held_out", False),
        )
        for name, table in tables.items()
    }


def build(subject: Subject, folder: Path, *more_flags: str) -> Path:
    folder.mkdir(exist_ok=True)
    sources, flags = [subject.program], [*subject.flags, *more_flags]
    if subject.length is not None:
        sources.append(ROOT / "bench/subjects/drivers/strings.c")
        flags = [f"-DN={subject.length}", f"-I{ROOT}/bench/subjects/config/{subject.name}", *flags]
    if library := subject.library:
        unpacked = library.fetch()
        sources += [Path(unpacked, file) for file in library.files]
        flags = [
            flag.format(library=unpacked, bench=ROOT / "bench", length=subject.length)
            for flag in flags
        ]
    return compile_and_link(
        [*CLANG, INCLUDE, *flags], sources, folder, folder / f"{subject.name}.bc"
    )
