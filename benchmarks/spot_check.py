"""How often the spot check's 95% interval covers the score that people would give, and how wide it is.

    python benchmarks/spot_check.py

The peer is the interval of the same marks with no judge.
"""

import argparse

import numpy as np
from tabulate import tabulate

from mathbench_tasks.metrics.prediction import people_score

RESPONSES = 480
MARKS = np.array([0, 1, 6, 7]) / 7
# The chances of each mark from people, and that the judge gives 7 to a worse proof or 0 to a better one.
JUDGES = {
    "lenient": ((0.4, 0.15, 0.1, 0.35), 0.35, 0.02),
    "harsh": ((0.2, 0.1, 0.1, 0.6), 0.02, 0.3),
    "noisy": ((0.4, 0.15, 0.1, 0.35), 0.3, 0.15),
    "good": ((0.4, 0.15, 0.1, 0.35), 0.08, 0.03),
}


def trial(chance: np.random.Generator, judge: str, marked: int) -> tuple[bool, float, float]:
    shares, lenient, harsh = JUDGES[judge]
    people, luck = chance.choice(MARKS, RESPONSES, p=shares), chance.random(RESPONSES)
    judged = np.where(luck < lenient, 1, np.where(luck > 1 - harsh, 0, people))
    drawn = chance.permutation(RESPONSES) < marked
    marks = np.where(drawn, people, np.nan)
    ours, alone = people_score(judged, marks, drawn), people_score(np.zeros(RESPONSES), marks, drawn)
    return ours.low <= people.mean() <= ours.high, ours.high - ours.low, alone.high - alone.low


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials, rows = parser.parse_args().trials, []
    for judge in JUDGES:
        for marked in (30, 60, 120):
            chance = np.random.default_rng(0)
            covered, width, alone = np.mean([trial(chance, judge, marked) for _ in range(trials)], axis=0)
            rows.append((judge, marked, 100 * covered, 100 * width, width / alone))
    print(tabulate(rows, ("Judge", "Marks", "Covered, %", "Width, points", "Width / marks alone"), floatfmt=".2f"))


if __name__ == "__main__":
    main()
