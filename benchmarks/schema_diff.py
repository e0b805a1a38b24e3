"""How often `grammar diff` decides, how soon, and whether it is ever wrong, on seeded edits of real schemas.

    python -m benchmarks.schema_diff CASES [--sample N] [--seed S]

A "not breaking" is refuted by any of the corpus's instances that the one side accepts and the other rejects.
"""

import argparse
import time
from collections import Counter, defaultdict
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from benchmarks.schema_mutations import mutated
from formwork.constraint import Constraint
from formwork.errors import ConstraintError
from formwork.grammars.diff import Diff, diff_constraints
from formwork.grammars.diff.documents import rejection
from formwork.guide.replay import read_cases


def faults(edit: str, old: Constraint, new: Constraint, diff: Diff, instances: list[Any]) -> list[str]:
    found = []
    for direction, writer, reader in ((diff, new, old), (diff.reverse, old, new)):
        if direction.breaking is None:
            found.append("undecided")
        outside = [each for each in instances if rejection(reader, each) and not rejection(writer, each)]
        if direction.breaking is False and outside:
            found.append("WRONG: an instance refutes the proof")
    breaks = diff.breaking or diff.reverse.breaking
    if any(change.kind == "incomplete" for change in diff.changes):
        found.append("out of time for the list of changes")
    if edit == "respelling" and (breaks or any(change.kind != "incomplete" for change in diff.changes)):
        found.append("WRONG: a respelling counts as a change")
    if breaks and not diff.changes:
        found.append("WRONG: breaking, with no change listed")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--sample", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    cases = list(read_cases(options.cases))
    verdicts: dict[str, Counter[bool | None]] = defaultdict(Counter)
    seconds, wrong = [], 0
    for case in Random(options.seed).sample(cases, min(options.sample, len(cases))):
        edit, schema = mutated(case["schema"], Random(f"{options.seed} {case['id']}"))
        old, new, started = Constraint.from_schema(case["schema"]), Constraint.from_schema(schema), time.thread_time()
        try:
            diff = diff_constraints(old, new)
        except ConstraintError:  # the edit took away what a `$ref` names, say
            continue
        seconds.append(time.thread_time() - started)
        for name in (edit, "all"):
            verdicts[name].update([diff.breaking, diff.reverse.breaking])
        for fault in faults(edit, old, new, diff, [test["data"] for test in case["tests"]]):
            wrong += fault.startswith("WRONG")
            print(f"{case['id']} ({edit}, {seconds[-1]:.1f} s): {fault}")
    print(f"\n{'edit':22}{'directions':>11}{'true':>8}{'false':>8}{'null':>8}")
    for name, counts in sorted(verdicts.items(), key=lambda row: (row[0] == "all", row[0])):
        shares = "".join(f"{counts[verdict] / counts.total():8.1%}" for verdict in (True, False, None))
        print(f"{name:22}{counts.total():11}{shares}")
    median, p99, longest = np.percentile(seconds, [50, 99, 100]) * 1000
    print(f"{len(seconds)} pairs, {wrong} wrong. Processor ms: median {median:.1f}, p99 {p99:.0f}, most {longest:.0f}")


if __name__ == "__main__":
    main()
