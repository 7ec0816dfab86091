"""One metric of one task in two runs, on the problems that they share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import isclose
from statistics import fmean
from typing import Any

from mathbench_tasks.gate.doubts import doubts
from mathbench_tasks.items import Grade
from mathbench_tasks.metrics.corpus import balanced_difference
from mathbench_tasks.metrics.gate import Interval, Scope, change_interval
from mathbench_tasks.metrics.noise import Moments
from mathbench_tasks.runs.run import StockTask
from mathbench_tasks.scores import stock
from mathbench_tasks.scores.graded import BLENDS, Graded, full_scale


@dataclass(frozen=True)
class Side:
    """One run's half of a pair, on a scale from 0 to 1."""

    samples: Sequence[Sequence[float]]
    """For each problem."""
    greedy: bool = False
    grades: Sequence[Sequence[Grade]] = ()
    corpus_value: float | None = None
    """The metric, if it is not a mean."""

    @cached_property
    def means(self) -> list[float]:
        return [fmean(own) for own in self.samples]

    @property
    def value(self) -> float:
        return fmean(self.means) if self.corpus_value is None else self.corpus_value

    @property
    def moments(self) -> Moments:
        """Greedy samples repeat one another, so they count as one."""
        return Moments.of([[mean] for mean in self.means] if self.greedy else self.samples)


@dataclass(frozen=True)
class Pair:
    task: str
    metric: str
    higher_is_better: bool
    ids: Sequence[str]
    base: Side
    new: Side
    corpus_interval: Callable[[Scope], Interval] | None = None
    """NEW minus BASE, if the metric is not a mean."""
    limit: float | None = None
    """In points. Set where the pair stands for a limit of the policy, which takes the place of the tolerance."""
    doubts: Mapping[str, "Pair | None"] = field(default_factory=dict)
    """By its condition, the pair under each other reading of invalid judgments. None if nothing is left to pair."""

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def gains(self) -> list[float]:
        """Each problem's change, with a loss negative."""
        return [self.sign * round(new - base, 12) for base, new in zip(self.base.means, self.new.means, strict=True)]

    def gain(self, scope: Scope) -> Interval:
        own = self.corpus_interval
        change = own(scope) if own else change_interval(self.base.moments, self.new.moments, scope)
        return lambda level: change(level).scaled(self.sign)


def shared_places(base: Graded, new: Graded) -> dict[str, tuple[int, int]]:
    """By id, in BASE's order: where each problem that both have is in their `scored`."""
    places = {key: place for place, key in enumerate(new.ids)}
    return {key: (place, places[key]) for place, key in enumerate(base.ids) if key in places}


def pair_graded(base: Graded, new: Graded, name: str) -> Pair | None:
    """None for a metric that has no paired interval."""
    if not (pair := _pair(base, new, name)):
        return None
    return replace(pair, doubts={condition: _pair(old, now, name) for condition, old, now in doubts(base, new)})


def _pair(base: Graded, new: Graded, name: str) -> Pair | None:
    metric, blend = base.metric(name), BLENDS.get(base.metric(name).reduce)
    before, after = base.column(name), new.column(name)
    shared = {key: at for key, at in shared_places(base, new).items() if None not in (before[at[0]], after[at[1]])}
    if not shared or not (blend or metric.reduce is fmean):
        return None
    sides, columns = [], []
    for graded, column, places in zip((base, new), (before, after), zip(*shared.values(), strict=True), strict=True):
        shares, grades = [column[place] for place in places], [graded.scored[place].grades for place in places]
        values = [float(share[1] if blend else share) / full_scale(name) for share in shares]
        whole = metric.value(shares) if blend else None
        if not graded.is_percent(name) or (blend and whole is None):
            return None
        by_sample = [[grade.score for grade in own] for own in grades] if is_mean_score(graded, name) else None
        sides.append(Side(by_sample or [[value] for value in values], is_greedy(graded), grades, whole))
        columns.append(shares)
    pair = Pair(base.name, name, metric.higher_is_better, list(shared), sides[0], sides[1])
    if blend:
        return replace(pair, corpus_interval=lambda _: partial(balanced_difference, columns[0], columns[1], blend))
    return pair


def is_mean_score(graded: Graded, name: str) -> bool:
    """Whether the stored metric is the mean of its samples' scores, whose spread then shows its noise.

    Any other, such as maj@k, is taken as one sample a problem. It may equal that mean by chance, when every problem
    is unanimous, so a metric that is named for a number of samples never counts.
    """
    return "@" not in name and all(
        isinstance(share, int | float)
        and isclose(share / full_scale(name), fmean(grade.score for grade in item.grades), abs_tol=1e-9)
        for share, item in zip(graded.column(name), graded.scored, strict=True)
        if share is not None
    )


def is_greedy(graded: Graded) -> bool:
    return all(_decodes_greedily(task.record.generation.kwargs) for task in graded.members)


def pair_stock(base: StockTask, new: StockTask, before: stock.Samples, after: stock.Samples) -> Iterator[Pair]:
    for key, old in before.values.items():
        if (now := after.values.get(key)) and now.keys() == old.keys():
            ids = sorted(old)
            sides = [
                Side([[values[doc_id]] for doc_id in ids], greedy=not _stock_samples(task))
                for task, values in ((base, old), (new, now))
            ]
            direction = stock.higher_is_better(base, key)
            yield Pair(base.name, stock.label(key), direction, list(map(str, ids)), sides[0], sides[1])


def _decodes_greedily(kwargs: Mapping[str, Any]) -> bool:
    return kwargs.get("temperature") == 0 or kwargs.get("do_sample") is False


def _stock_samples(task: StockTask) -> bool:
    kwargs = task.config.get("generation_kwargs") or {}
    return bool(kwargs.get("temperature")) and not _decodes_greedily(kwargs)
