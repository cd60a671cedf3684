"""KLEE's side of bench/coverage.py: coreutils as bitcode for klee-uclibc, and KLEE's runs."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from common import BenchmarkError
from coverage_programs import (
    WORKLOAD,
    Program,
    configure_coreutils,
    execute,
    make_coreutils,
    unpack,
)

# The options that KLEE's authors give for coreutils, without those that only write more files.
OPTIONS = (
    "--libc=uclibc --posix-runtime --optimize --disable-inlining --simplify-sym-indices "
    "--external-calls=all --only-output-states-covering-new --max-sym-array-size=4096 "
    "--max-solver-time=30s --max-memory=2000 --max-memory-inhibit=false --switch-type=internal "
    "--search=random-path --search=nurs:covnew --use-batching-search --batch-instructions=10000"
)
# klee-uclibc lacks these, and KLEE would call the host's. So gnulib's own are built.
LACKING = ["reallocarray", "rawmemchr", "explicit_bzero", "getrandom", "statx"]
BITCODE = "-Xclang -disable-O0-optnone -flto -Daligned_alloc=memalign"
LINKER = "-fuse-ld=lld-14 -Wl,--plugin-opt=emit-llvm -Wno-unused-command-line-argument"
# How much longer KLEE may take to write its last tests.
GRACE_SECONDS = 120


def build(work: Path) -> None:
    folder, finished = work / "coreutils-klee", work / "coreutils-klee.built"
    if finished.exists():
        return
    unpack("coreutils", folder)
    lacking = [f"ac_cv_func_{name}=no" for name in LACKING]
    tools = ["AR=llvm-ar-14", "RANLIB=llvm-ranlib-14"]
    configure_coreutils(folder, "clang-14", "--with-included-regex", *tools, *lacking)
    make_coreutils(folder, "clang-14", f"{BITCODE} {LINKER}")
    finished.touch()


def cpu_seconds(process: int) -> float:
    """Of the process, and of the solvers that it has forked and waited for."""
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def explore(klee: Path, program: Program, work: Path, seconds: int) -> Path:
    """Returns the folder of KLEE's tests. Its runs are long, so a finished one is kept.

    The time is CPU time, so that other work on the machine takes nothing from KLEE.
    """
    folder = work / "results" / f"klee-{program.name}-{seconds}s"
    tests, sandbox, spent = folder / "tests", folder / "sandbox", folder / "seconds"
    if spent.exists():
        return tests
    shutil.rmtree(folder, ignore_errors=True)
    sandbox.mkdir(parents=True)
    bitcode = work / "coreutils-klee" / program.executable
    command = [str(klee), *OPTIONS.split(), f"--output-dir={tests}", str(bitcode)]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [*command, *WORKLOAD.split()],
            cwd=sandbox,
            env={"PATH": "/usr/bin:/bin", "HOME": str(sandbox)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
        )
        used, interrupted = 0.0, False
        while process.poll() is None:
            used = cpu_seconds(process.pid)
            if used > seconds + GRACE_SECONDS:
                process.kill()
            elif used > seconds and not interrupted:
                process.send_signal(signal.SIGINT)
                interrupted = True
            time.sleep(0.5)
    if process.returncode != 0 and not interrupted:
        raise BenchmarkError(f"KLEE failed on {program.name}; see {folder / 'log'}")
    spent.write_text(f"{used:.0f}\n")
    return tests


def replay(klee: Path, tests: Path, executable: Path) -> None:
    replayer = klee.resolve().with_name("klee-replay")
    for test in sorted(tests.glob("*.ktest")):
        execute(["env", "KLEE_REPLAY_TIMEOUT=2", replayer, executable, test], tests, range(256))
