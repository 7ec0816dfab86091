"""Each run's paired difference from the baseline, as the gate finds it, with a plain verdict."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from mathbench_tasks.gate.comparable import SIDES
from mathbench_tasks.gate.comparison import Comparison, Difference, compare_runs
from mathbench_tasks.metrics.gate import Verdict
from mathbench_tasks.runs.run import Run
from mathbench_tasks.scores.graded import Score

_SIDE = re.compile(rf"\b(?:{'|'.join(SIDES)})\b")


class Direction(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "no clear difference"


@dataclass(frozen=True)
class Change:
    """Of one metric, on the problems that both runs tried."""

    verdict: Direction
    difference: Score
    """The run minus the baseline, in points."""
    adjusted: Score
    """The same with the interval widened for the number of metrics compared. It decides the verdict."""
    problems: int
    lost: int
    gained: int


@dataclass(frozen=True)
class AgainstBaseline:
    """One task of one run. If the two runs did not measure the same thing, it has `refusals` and no `changes`."""

    changes: dict[str, Change] = field(default_factory=dict)
    refusals: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def against_baseline(baseline: Run, run: Run, tasks: Sequence[str]) -> dict[str, AgainstBaseline]:
    """For each of the tasks and pools named."""
    comparison = compare_runs(baseline, run)
    return {task: _of_task(task, comparison) for task in tasks}


def _of_task(task: str, comparison: Comparison) -> AgainstBaseline:
    names = dict(zip(SIDES, (comparison.base, comparison.new), strict=True))

    def named(lines: Iterable[str]) -> list[str]:
        return [_SIDE.sub(lambda side: names[side[0]], line).rstrip(".") for line in lines]

    def own(lines: Iterable[str]) -> list[str]:
        return [line.removeprefix(f"{task}: ") for line in lines if line.startswith(f"{task}: ")]

    differences = [found for found in comparison.differences if found.task == task]
    refusals, notes = own(comparison.refusals), own(comparison.notes)
    if not differences and not refusals:
        refusals = [why for name, why in comparison.not_compared.items() if name.partition(" ")[0] == task]
    changes = {found.metric: _change(found) for found in differences}
    notes += [note for found in differences for note in found.notes]
    return AgainstBaseline(changes, named(dict.fromkeys(refusals)), named(dict.fromkeys(notes)))


def _change(found: Difference) -> Change:
    """A loss is what `mathbench compare` calls a regression, and a gain is its mirror image."""
    low, high = found.adjusted.low or 0, found.adjusted.high or 0
    if found.verdict is Verdict.REGRESSION:
        verdict = Direction.WORSE
    else:
        verdict = Direction.BETTER if (low > 0 if found.higher_is_better else high < 0) else Direction.UNCLEAR
    return Change(verdict, found.difference, found.adjusted, found.problems, len(found.lost), len(found.gained))
