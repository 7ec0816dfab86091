"""The one path from grades to metrics: the YAML's `process_results` hook, called once for each problem."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mathbench_tasks.errors import NoScoreError
from mathbench_tasks.items import Grade, Problem, Scored, Shares

Measure = Callable[[Problem, Sequence[Grade]], Shares]
Hook = Callable[[Mapping[str, Any], Sequence[Grade]], Shares]

# One of these that only some problems have would describe those problems and pass for the task's.
_OF_ALL_OR_NONE = re.compile(r"pass@\d+|truncated_rate|refused_rate|output_tokens")


@dataclass(frozen=True)
class Scoring:
    """What a task's YAML says of its metrics."""

    hook: Hook | None = None
    """None stands for the suite's own `measure`."""
    declared: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """From `metric_list`: by metric, the fields of its `Metric` that are set."""


def measured(measure: Measure, scored: Sequence[Scored]) -> list[Scored]:
    """The problems with their metrics, as they read back from a run folder."""
    widest = f"maj@{max((len(item.grades) for item in scored), default=0)}"
    found = [_shares_of(measure, item) for item in scored]
    if votes := next(([name for name in own if name.startswith("maj@")] for own in found if widest in own), None):
        found = [_with_majorities(item, shares, votes) for item, shares in zip(scored, found, strict=True)]
    # As in lm-eval, a metric that the hook gives for only some problems is that of those problems.
    absent = {name: None for shares in found for name in shares if not _OF_ALL_OR_NONE.fullmatch(name)}
    return [
        replace(item, metrics=shares | {name: None for name in absent if name not in shares})
        for item, shares in zip(scored, found, strict=True)
    ]


def rescored(
    measure: Measure, scored: Sequence[Scored], change: Callable[[Problem, Grade], Grade | None]
) -> list[Scored]:
    """The problems, had each grade been changed so, or left out for None. The hook runs only where a grade differs."""
    found = []
    for item in scored:
        grades = tuple(filter(None, (change(item.problem, grade) for grade in item.grades)))
        if grades == item.grades:
            found.append(item)
        elif grades:
            changed = Scored(item.problem, grades)
            found.append(replace(changed, metrics=item.metrics | _shares_of(measure, changed)))
    return found


def _shares_of(measure: Measure, item: Scored) -> Shares:
    try:
        shares = dict(measure(item.problem, item.grades))
        stored: Shares = json.loads(json.dumps(shares, allow_nan=False, default=lambda number: number.item()))
    except Exception as error:
        raise NoScoreError(
            f"process_results failed on {item.problem.id}: {error!r}. It is given a problem and the grade of each "
            "sample, and must return a mapping from metric names to finite numbers. The responses and judgments are "
            "saved: mend it, and run again with the same run_dir."
        ) from error
    return stored


def _with_majorities(item: Scored, shares: Shares, votes: Sequence[str]) -> Shares:
    """In each of `votes` that is wider than its samples, a problem votes with those that it has."""
    own = f"maj@{len(item.grades)}"
    whole = item.grades[0].score if len(item.grades) == 1 else shares.get(own)
    kept = {name: share for name, share in shares.items() if name != own or name in votes}
    return kept | {name: whole for name in votes if name not in shares}
