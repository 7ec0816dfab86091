"""Seeded random pairs of formulas: whatever the checker calls `correct`, sympy must not refute.

Run `python -m benchmarks.fuzz [--pairs N] [--start SEED]`. The exit code is 1 if a wrong answer was accepted.
"""

import argparse
import sys
from collections import Counter

from mathbench_tasks.answers import AnswerCase, Outcome, check_answers
from tests.answers.grammar import pair


def main() -> int:
    """Print each false accept, and then the counts."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=30_000)
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    arguments = parser.parse_args()
    seeds = range(arguments.start, arguments.start + arguments.pairs)
    pairs = [pair(seed) for seed in seeds]
    results = check_answers(AnswerCase(each.gold, f"\\boxed{{{each.answer}}}") for each in pairs)
    outcomes, refuted = Counter[Outcome](), 0
    for seed, each, result in zip(seeds, pairs, results, strict=True):
        outcomes[result.outcome] += 1
        if result and each.refuted():
            refuted += 1
            print(f"seed {seed}: {each.answer}  accepted for  {each.gold}  ({result.reason})", flush=True)
    print(", ".join(f"{outcomes[outcome]} {outcome}" for outcome in Outcome))
    print(f"sympy refutes {refuted} of the {outcomes[Outcome.CORRECT]} accepted")
    return int(refuted > 0)


if __name__ == "__main__":
    sys.exit(main())
