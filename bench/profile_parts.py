"""Says where a run's time goes, from the functions that `perf record` finds it in.

A sample counts for the module of its function, so code that was inlined counts for its caller.
"""

import re
from collections import Counter

# The first part whose pattern matches a function has it.
PARTS = {
    "Start-up": r"lodestone_(frontend|ir)::|lodestone_exec::(image|code|unknown)|postcard|blake3",
    "SAT": r"CaDiCaL|ccadical|kitten|rustsat|lodestone_solver::(sat|smt)::",
    "Search": r"lodestone_solver::(solve::(search|repair|order)|meaning::estimate)",
    "Slices": r"lodestone_solver::solve::(query|slice|problem|reduce)",
    "Terms": r"lodestone_solver::(term|simplify|meaning::(infer|facts))",
    "Domains": r"lodestone_solver::",
    "Forks": r"lodestone_(search|merge|exec::(state|decisions|interpret::fork))|triomphe|drop_",
    "Interpreter": r"lodestone_exec::",
    "Other": r"",
}


def shares(report: str) -> dict[str, float]:
    """Each part's percentage, from the output of `perf report --stdio --sort symbol`."""
    totals: Counter[str] = Counter()
    for samples, function in re.findall(r"^ *(\d+) +\[.\] (.*)$", report, re.MULTILINE):
        part = next(part for part, pattern in PARTS.items() if re.search(pattern, function))
        totals[part] += int(samples)
    return {part: 100 * totals[part] / max(totals.total(), 1) for part in PARTS}
