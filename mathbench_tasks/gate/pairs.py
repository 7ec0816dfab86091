"""One metric of one task in two runs, problem by problem."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

from mathbench_tasks.items import Scored, Status
from mathbench_tasks.metrics.corpus import balanced_difference
from mathbench_tasks.metrics.gate import paired_interval
from mathbench_tasks.metrics.intervals import Estimate
from mathbench_tasks.runs.run import StockTask
from mathbench_tasks.scores import stock
from mathbench_tasks.scores.graded import BLENDS, Graded, full_scale


@dataclass(frozen=True)
class Side:
    """One run's half of a pair, on a scale from 0 to 1."""

    value: float
    samples: Sequence[Sequence[float]]
    """For each problem."""
    unfinished: Sequence[float] = ()
    greedy: bool = False

    @property
    def means(self) -> list[float]:
        return [fmean(own) for own in self.samples]


@dataclass(frozen=True)
class Pair:
    task: str
    metric: str
    higher_is_better: bool
    ids: Sequence[str]
    base: Side
    new: Side
    corpus_interval: Callable[[float], Estimate] | None = None
    """The difference at a confidence level, if the metric is not a mean."""

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def gains(self) -> list[float]:
        """Each problem's change, with a loss negative."""
        return [self.sign * round(new - base, 12) for base, new in zip(self.base.means, self.new.means, strict=True)]

    def gain(self, level: float) -> Estimate:
        if self.corpus_interval:
            return self.corpus_interval(level).scaled(self.sign)
        return paired_interval(self.gains, level)


def pair_graded(base: Graded, new: Graded, name: str) -> Pair | None:
    """None for a metric that has no paired interval. The runs must hold the same problems."""
    metric, scale = base.suite.metric(name), full_scale(name)
    if metric.reduce is not fmean and metric.reduce not in BLENDS:
        return None
    ids = [key for key, share in zip(base.ids, base.column(name), strict=True) if share is not None]
    sides, columns = [], []
    for graded in (base, new):
        places = {key: place for place, key in enumerate(graded.ids)}
        items = [graded.scored[places[key]] for key in ids]
        columns.append([graded.shares[places[key]][name] for key in ids])
        samples = [[value / scale for value in _by_sample(graded, item, name)] for item in items]
        if not all(0 <= value <= 1 for own in samples for value in own):
            return None
        unfinished = [fmean(grade.status is Status.UNFINISHED for grade in item.grades) for item in items]
        greedy = all(_is_greedy(task.record.generation.kwargs) for task in graded.members)
        sides.append(Side((graded.value(name) or 0) / scale, samples, unfinished, greedy))
    blend = BLENDS.get(metric.reduce)
    interval = partial(balanced_difference, columns[0], columns[1], blend) if blend else None
    return Pair(base.name, name, metric.higher_is_better, ids, sides[0], sides[1], interval)


def _by_sample(graded: Graded, item: Scored, name: str) -> list[float]:
    """Each sample's value, or the problem's alone if it is not their mean."""

    def value(share: Any) -> float:
        return float(share[1] if isinstance(share, tuple) else share)

    whole = value(graded.suite.measure(item.problem, item.grades)[name])
    shares = [graded.suite.measure(item.problem, [grade]).get(name) for grade in item.grades]
    values = [value(share) for share in shares if share is not None]
    return values if values and abs(fmean(values) - whole) < 1e-9 else [whole]


def pair_stock(base: StockTask, new: StockTask, before: stock.Samples, after: stock.Samples) -> Iterator[Pair]:
    for key, old in before.values.items():
        if (now := after.values.get(key)) and now.keys() == old.keys():
            ids = sorted(old)
            sides = [
                Side(fmean(values.values()), [[values[doc_id]] for doc_id in ids], greedy=not _stock_samples(task))
                for task, values in ((base, old), (new, now))
            ]
            direction = stock.higher_is_better(base, key)
            yield Pair(base.name, stock.label(key), direction, list(map(str, ids)), sides[0], sides[1])


def _is_greedy(kwargs: dict[str, Any]) -> bool:
    return kwargs.get("temperature") == 0 or kwargs.get("do_sample") is False


def _stock_samples(task: StockTask) -> bool:
    kwargs = task.config.get("generation_kwargs") or {}
    return bool(kwargs.get("temperature")) and not _is_greedy(kwargs)
