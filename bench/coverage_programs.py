"""The programs of bench/coverage.py, and how their packages are built.

Each package is built twice from Debian's source: with `lodestone cc` to be explored, and with
gcc's --coverage to replay the tests.
"""

import shlex
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from common import ROOT, BenchmarkError

WORKLOAD = "--sym-args 0 1 10 --sym-args 0 2 2 --sym-files 1 8 --sym-stdin 8 --sym-stdout"

COREUTILS_NAMES = (
    "base64 cat comm csplit cut date expr fmt head join ln mkdir nl od pr printf seq tac tr wc"
)
COREUTILS = {name: f"src/{name}.c" for name in COREUTILS_NAMES.split()} | {"base64": "src/basenc.c"}
COREUTILS_OPTIONS = [
    *(f"--disable-{name}" for name in ["acl", "dependency-tracking", "libcap", "nls", "xattr"]),
    *(f"--without-{name}" for name in ["libgmp", "openssl", "selinux"]),
    "CFLAGS=-O0 -g",
]

BUSYBOX = {
    "cal": "util-linux/cal.c",
    "cmp": "editors/cmp.c",
    "cp": "coreutils/cp.c",
    "dc": "miscutils/dc.c",
    "fold": "coreutils/fold.c",
    "grep": "findutils/grep.c",
    "sed": "editors/sed.c",
    "sort": "coreutils/sort.c",
    "test": "coreutils/test.c",
    "uniq": "coreutils/uniq.c",
}
BUSYBOX_FEATURES = (
    "BUSYBOX DEBUG DEBUG_PESSIMIZE DESKTOP LFS LONG_OPTS SHOW_USAGE FEATURE_CP_LONG_OPTIONS "
    "FEATURE_GREP_CONTEXT FEATURE_SORT_BIG FEATURE_TEST_64 SH_IS_NONE BASH_IS_NONE"
)


@dataclass(frozen=True)
class Program:
    package: str
    name: str
    # Both are relative to a build folder.
    executable: str
    source: str
    arguments: list[str]


@dataclass(frozen=True)
class Package:
    version: str
    # Takes the build folder and the compiler.
    configure: Callable[[Path, str], None]
    # Takes the same, and the flags for gcov or none.
    make: Callable[[Path, str, str], None]


def execute(
    command: Sequence[str | Path], folder: Path, statuses: Sequence[int] = (0,), stdin: str = ""
) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        command, cwd=folder, input=stdin, capture_output=True, text=True, errors="replace"
    )
    if done.returncode not in statuses:
        output = (done.stdout + done.stderr)[-2000:]
        raise BenchmarkError(f"{command[0]} exited with {done.returncode} in {folder}:\n{output}")
    return done


def configure_coreutils(folder: Path, compiler: str, *settings: str) -> None:
    execute(["./configure", f"CC={compiler}", *COREUTILS_OPTIONS, *settings], folder)
    execute(["make", "-f", "Makefile", "-f", "-", "built"], folder, stdin="built: $(BUILT_SOURCES)")


def make_coreutils(folder: Path, compiler: str, flags: str) -> None:
    targets = [f"src/{name}" for name in COREUTILS]
    execute(["make", f"CC={compiler}", f"CFLAGS=-O0 -g {flags}", *targets], folder)


def configure_busybox(folder: Path, _compiler: str) -> None:
    execute(["make", "allnoconfig"], folder)
    settings = (folder / ".config").read_text()
    settings = settings.replace("CONFIG_SH_IS_ASH=y", "# CONFIG_SH_IS_ASH is not set")
    for name in [*BUSYBOX_FEATURES.split(), *map(str.upper, BUSYBOX)]:
        settings = settings.replace(f"# CONFIG_{name} is not set", f"CONFIG_{name}=y")
    (folder / ".config").write_text(settings)
    execute(["make", "oldconfig"], folder, stdin="\n" * 1000)


def make_busybox(folder: Path, compiler: str, flags: str) -> None:
    settings = [f"CC={compiler}", f"EXTRA_CFLAGS={flags}", f"CFLAGS_busybox={flags}"]
    execute(["make", *settings, "busybox_unstripped"], folder)


PACKAGES = {
    "coreutils": Package("9.1", configure_coreutils, make_coreutils),
    "busybox": Package("1.35.0", configure_busybox, make_busybox),
}
PROGRAMS = [
    *(Program("coreutils", name, f"src/{name}", COREUTILS[name], []) for name in COREUTILS),
    *(Program("busybox", name, "busybox_unstripped", BUSYBOX[name], [name]) for name in BUSYBOX),
]


def unpack(name: str, folder: Path) -> None:
    """Replaces the folder with a fresh copy of the package's source."""
    fetched = execute([ROOT / "scripts/fetch-source", name, PACKAGES[name].version], folder.parent)
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(fetched.stdout.strip(), folder, symlinks=True)


def build(name: str, lodestone: Path, work: Path) -> None:
    package, explored, counted = PACKAGES[name], work / name, work / f"{name}-gcov"
    finished = work / f"{name}.built"
    if finished.exists():
        return
    compiler = f"{shlex.quote(str(lodestone))} cc"
    shutil.rmtree(counted, ignore_errors=True)
    unpack(name, explored)
    package.configure(explored, compiler)
    # One configuration for both, so that they take the same paths.
    shutil.copytree(explored, counted, symlinks=True)
    package.make(explored, compiler, "")
    package.make(counted, "gcc", "--coverage")
    finished.touch()
