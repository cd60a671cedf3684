#!/usr/bin/env python3
"""Checks that one hard part of a program does not starve the rest. The exit status is 1 if it does.

Each seed gives a small program with planted bugs, and an addition to it: a hard query, an endless
input, a huge string or a huge `switch`. With the addition, `run` and `cover` get twice the time
that they took without it, plus a second. They must find all that they found before, and pass no
limit by more than a second or 10%.
"""

import argparse
import json
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from common import (
    CLANG,
    INCLUDE,
    BenchmarkError,
    Usage,
    execute,
    find_lodestone,
    read_summary,
    run_main,
)

INPUT_BYTES = 8
SECONDS_FOR_THE_PLAIN_PROGRAM = 60
SECONDS_ALLOWED, SHARE_ALLOWED = 1.0, 1.1
# A command that is this late is killed.
SECONDS_BEFORE_KILLING = 10
KILLED = 137
HEADERS = "".join(
    f"#include <{name}.h>\n" for name in ["assert", "klee/klee", "stdint", "stdlib", "string"]
)


def condition(random: Random, witness: list[int]) -> str:
    """An easy condition on the input, which the witness meets."""
    a, b = random.sample(range(INPUT_BYTES), 2)
    mask = random.choice([0x0F, 0x3C, 0xF0])
    return random.choice(
        [
            f"in[{a}] == {witness[a]}",
            f"in[{a}] > {witness[a] - random.randint(1, 9)}",
            f"(in[{a}] & {mask}) == {witness[a] & mask}",
            f"in[{a}] + in[{b}] == {witness[a] + witness[b]}",
            f"(in[{a}] ^ in[{b}]) == {witness[a] ^ witness[b]}",
        ]
    )


def part(random: Random, number: int) -> str:
    """A function with one bug, behind a few conditions."""
    witness = [random.randrange(10, 250) for _ in range(INPUT_BYTES)]
    at = random.randrange(INPUT_BYTES)
    bug = random.choice(
        [
            "abort();",
            f"assert(in[{at}] != {witness[at]});",
            f"total += 100 / (in[{at}] - {witness[at]});",
            f"total += table[4 * (in[{at}] == {witness[at]})];",
        ]
    )
    lines = [f"int part{number}(const unsigned char *in) {{", "  int total = 0, table[4] = {0};"]
    if random.random() < 0.3:
        lines += [
            "  for (int i = 0; i < 2; i++)",
            f"    if (in[i] > {witness[0]})",
            "      total++;",
        ]
    for _ in range(random.randint(1, 3)):
        lines += [f"  if (!({condition(random, witness)}))", "    return total;"]
    return "\n".join([*lines, f"  {bug}", "  return total;", "}\n"])


def hard_query(random: Random) -> tuple[str, str]:
    rounds, goal = random.choice([32, 200, 1500]), random.getrandbits(63)
    inputs = 'uint64_t a, b; klee_make_symbolic(&a, 8, "a"); klee_make_symbolic(&b, 8, "b");\n'
    hashed = f"""{inputs}
      for (int i = 0; i < {rounds}; i++) {{ b ^= a; b *= b | 1; b ^= b >> 29; a += b; }}"""
    product = 4_294_967_291 * 3_141_592_661
    return random.choice(
        [
            (f"a branch on {rounds} rounds", f"{hashed} if ((a ^ b) == {goal}u) return 1;"),
            (f"a divisor from {rounds} rounds", f"{hashed} return 100 / ((a ^ b) - {goal}u);"),
            (
                "factors",
                f"{inputs} if ((a >> 32) * (b >> 32) == {product}u) return 1;",
            ),
        ]
    )


def endless_input(random: Random) -> tuple[str, str]:
    byte = 'int8_t in; klee_make_symbolic(&in, 1, "byte");\n'
    value = random.choice([0, random.randrange(100)])
    return random.choice(
        [
            ("Collatz", f"{byte} for (int n = in + 40; n != 1;) n = n % 2 ? 3 * n + 1 : n / 2;"),
            ("spinning", f"{byte} volatile unsigned n = 0; while (in == {value}) n++;"),
            ("allocating", f"{byte} while (in == {value}) memset(malloc(4096), 1, 4096);"),
            ("reading", f'while (klee_int("next") != {value}) {{}}'),
            ("growing terms", f"{byte} for (unsigned n = in; in < 9;) n = n * n + in;"),
        ]
    )


def huge_string(random: Random) -> tuple[str, str]:
    size = random.choice([4096, 16384, 65536])
    text = f"""static char text[{size}], copy[{size}];
      klee_make_symbolic(text, sizeof text, "text"); text[{size - 1}] = 0;\n"""
    name, use = random.choice(
        [
            ("strlen", "strlen(text) == 5"),
            ("strchr", "strchr(text, ':')"),
            ("strstr", 'strstr(text, "needle")'),
            ("strcpy", "strcpy(copy, text)[3] == 'x'"),
        ]
    )
    return f"{name} of {size} bytes", f"{text} if ({use}) return 1;"


def huge_switch(random: Random) -> tuple[str, str]:
    count, stride = random.choice([1000, 4000, 16000]), random.choice([1, 7919])
    cases = "".join(f"case {n * stride}: return {random.randrange(99)};\n" for n in range(count))
    return f"{count} cases, {stride} apart", f'switch (klee_int("selector")) {{\n{cases}}}'


# Each gives its description, and the body of a function whose inputs are its own.
ADDITIONS: dict[str, Callable[[Random], tuple[str, str]]] = {
    "query": hard_query,
    "endless": endless_input,
    "string": huge_string,
    "switch": huge_switch,
}


@dataclass(frozen=True)
class Subject:
    description: str
    plain: str
    extended: str


def generate(seed: int, kind: str) -> Subject:
    """The addition comes last in the file, so that the other lines keep their numbers."""
    random = Random(seed)
    parts = [part(random, number) for number in range(random.randint(3, 5))]
    calls = [f"  total += part{number}(in);\n" for number in range(len(parts))]
    position, is_gated = random.randrange(len(parts)), random.random() < 0.4
    gate = 'if (klee_int("gate") > 0) return' if is_gated else "total +="
    calls.insert(position, f"  {gate} addition();\n")
    program = f"""{HEADERS}{"".join(parts)}int addition(void);
int main(void) {{
  unsigned char in[{INPUT_BYTES}];
  int total = 0;
  klee_make_symbolic(in, sizeof in, "in");
{"".join(calls)}  return total & 0;
}}
int addition(void) {{
"""
    name, body = ADDITIONS[kind](random)
    place = "beside" if is_gated else "before"
    description = f"{kind} ({name}) {place} part {position}"
    return Subject(description, f"{program}return 0;\n}}\n", f"{program}{body}\nreturn 0;\n}}\n")


def findings(results: Path) -> set[str]:
    """The bugs and the covered marker paths of the parts."""
    bugs = read_summary(results)["bugs"]
    found = {f"{bug['function']}: {bug['kind']} at line {bug['line']}" for bug in bugs}
    if (results / "markers.json").exists():
        markers = json.loads((results / "markers.json").read_text())
        for path in markers["paths"]:
            if "covered" in path["status"]:
                found.add(f"{markers['functions'][path['function']]['name']}: {path['lines']}")
    return {finding for finding in found if finding.startswith("part")}


@dataclass(frozen=True)
class Trial:
    lodestone: Path
    folder: Path
    options: list[str]
    megabytes: int

    def explore(self, command: str, name: str, source: str, seconds: float) -> tuple[Usage, Path]:
        text, bitcode = self.folder / f"{name}.c", self.folder / f"{name}.bc"
        results = self.folder / f"{name}-{command}"
        text.write_text(source)
        execute([*CLANG, INCLUDE, text, "-o", bitcode])
        words: list[str | Path] = [self.lodestone, command, bitcode, "-o", results, *self.options]
        # This fills the cache, so that LLVM takes none of the time.
        execute([*words, "--max-time=1ms"], (0, 1))
        shutil.rmtree(results)
        killer = ["timeout", "--foreground", "-sKILL", f"{seconds + SECONDS_BEFORE_KILLING}"]
        limits = [f"--max-time={seconds:.3f}", f"--max-memory={self.megabytes}M"]
        return execute([*killer, *words, *limits], (0, 1, KILLED))[0], results

    def problems(self, command: str, subject: Subject) -> list[str]:
        plain, before = self.explore(command, "plain", subject.plain, SECONDS_FOR_THE_PLAIN_PROGRAM)
        expected = findings(before)
        if not expected:
            raise BenchmarkError(f"`{command}` finds nothing in the plain program")
        seconds = 2 * plain.seconds + 1
        usage, after = self.explore(command, "extended", subject.extended, seconds)
        problems = []
        if usage.seconds > max(seconds + SECONDS_ALLOWED, seconds * SHARE_ALLOWED):
            problems.append(f"took {usage.seconds:.1f} s of {seconds:.1f} s")
        if usage.megabytes > self.megabytes * SHARE_ALLOWED:
            problems.append(f"used {usage.megabytes:.0f} MB of {self.megabytes} MB")
        if not (after / "summary.json").exists():
            problems.append("left no summary")
        elif missed := expected - findings(after):
            problems.append(f"missed {len(missed)} of {len(expected)}, such as {min(missed)}")
        return problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, help="how many programs")
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    parser.add_argument("--kinds", nargs="+", choices=ADDITIONS, default=list(ADDITIONS))
    parser.add_argument("--commands", nargs="+", choices=["run", "cover"], default=["run", "cover"])
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--megabytes", type=int, default=300, help="the memory limit")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="copy what fails there")
    parser.add_argument("--lodestone", type=Path, help="the binary (default: a release build)")
    arguments = parser.parse_args()
    if arguments.count < 1:
        parser.error("the count must be at least 1")
    lodestone = find_lodestone(arguments.lodestone)
    failures = 0
    for seed in range(arguments.seed, arguments.seed + arguments.count):
        subject = generate(seed, arguments.kinds[seed % len(arguments.kinds)])
        with tempfile.TemporaryDirectory(prefix="lodestone-starvation-") as folder:
            trial = Trial(lodestone, Path(folder), [f"-j{arguments.jobs}"], arguments.megabytes)
            for command in arguments.commands:
                problems = trial.problems(command, subject)
                failures += bool(problems)
                verdict = "; ".join(problems) or "passed"
                print(f"seed {seed}, {command}, {subject.description}: {verdict}", flush=True)
                if problems and arguments.keep:
                    shutil.copytree(folder, arguments.keep / str(seed), dirs_exist_ok=True)
    print(f"{failures} of {arguments.count * len(arguments.commands)} trials failed")
    return int(failures > 0)


if __name__ == "__main__":
    run_main(main)
