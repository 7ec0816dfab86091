"""A policy's limits on a rise in truncation or in tokens, as pairs that are decided like a score's."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from mathbench_tasks.gate.comparable import SIDES
from mathbench_tasks.gate.pairs import Pair, Side, is_greedy, shared_places
from mathbench_tasks.items import Grade
from mathbench_tasks.metrics.gate import Interval, Scope, change_interval
from mathbench_tasks.metrics.intervals import Estimate
from mathbench_tasks.policy import GateRule
from mathbench_tasks.scores.graded import Graded

TRUNCATION = "truncated_rate"
TOKENS = "output_tokens"

_READERS: dict[str, Callable[[Grade], float | None]] = {
    TRUNCATION: lambda grade: grade.truncated,
    TOKENS: lambda grade: grade.output_tokens,
}


def limits_of(rule: GateRule) -> dict[str, float]:
    given = {TRUNCATION: rule.max_truncation_rise, TOKENS: rule.max_token_rise}
    return {metric: limit for metric, limit in given.items() if limit is not None}


def unknown_limits(rule: GateRule, *runs: Graded) -> Iterator[str]:
    """Why a limit cannot be checked. `runs` is BASE, and NEW if it has any replies yet."""
    for metric in limits_of(rule):
        for side, graded in zip(SIDES, runs, strict=False):
            values = [_READERS[metric](grade) for item in graded.scored for grade in item.grades]
            if None in values or (metric == TOKENS and not any(values)):
                yield f"the policy limits a rise in {metric}, which is not known for all of {side}'s replies"


def limit_pairs(base: Graded, new: Graded, rule: GateRule) -> Iterator[Pair]:
    shared = shared_places(base, new)
    for metric, limit in limits_of(rule).items():
        before, after = (
            Side([[float(_READERS[metric](g) or 0) for g in run.scored[at].grades] for at in places], is_greedy(run))
            for run, places in zip((base, new), zip(*shared.values(), strict=True), strict=True)
        )
        pair = Pair(base.name, metric, False, list(shared), before, after, limit=limit)
        yield _relative(pair) if metric == TOKENS else pair


def _relative(pair: Pair) -> Pair:
    """In units of BASE's mean.

    The ratio's error is that of NEW minus the ratio times BASE, which is the delta method. The longest reply stands
    in for the bound that the intervals need.
    """
    unit = pair.base.value or 1.0
    ratio = pair.new.value / unit
    longest = max(ratio * max(map(max, pair.base.samples)), *map(max, pair.new.samples), 1.0)
    expected, found = _times(pair.base, ratio / longest), _times(pair.new, 1 / longest)

    def interval(scope: Scope) -> Interval:
        residual = change_interval(expected.moments, found.moments, scope)

        def at(level: float) -> Estimate:
            error = residual(level).scaled(longest / unit)
            return Estimate(ratio - 1, ratio - 1 + error.low, ratio - 1 + error.high)

        return at

    return replace(pair, base=_times(pair.base, 1 / unit), new=_times(pair.new, 1 / unit), corpus_interval=interval)


def _times(side: Side, factor: float) -> Side:
    return replace(side, samples=[[value * factor for value in own] for own in side.samples])
