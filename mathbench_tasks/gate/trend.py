"""Scores over the checkpoints of a training run. `--format json` is these values, field for field."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import comb
from statistics import fmean

from mathbench_tasks.errors import RunError
from mathbench_tasks.gate.comparable import Findings, check_stock, check_task
from mathbench_tasks.gate.comparison import chosen_tasks
from mathbench_tasks.gate.difference import Look, Terms
from mathbench_tasks.gate.pairs import Pair, pair_graded, pair_stock
from mathbench_tasks.items import Grade
from mathbench_tasks.metrics.gate import Scope, family_level
from mathbench_tasks.metrics.intervals import Estimate
from mathbench_tasks.policy import GateRule
from mathbench_tasks.runs.run import Run
from mathbench_tasks.scores import stock
from mathbench_tasks.scores.graded import Graded, Score, pools, tidy, why_no_score

FORMAT = 1


class Direction(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "no clear change"


@dataclass(frozen=True)
class Step:
    """A checkpoint paired with an earlier one."""

    against: str
    problems: int
    difference: Score
    """In points. The interval allows for the number of comparisons."""
    direction: Direction


@dataclass(frozen=True)
class Point:
    run: str
    score: Score | None
    """None if the run stopped early."""
    stopped_early: Look | None
    output_tokens: float | None
    """The mean a reply."""
    truncated: float | None
    """In percent of the replies."""
    from_previous: Step | None
    from_best: Step | None
    gate: str | None
    """For a run under the `gate` option, the verdict that it reached and its baseline."""


@dataclass(frozen=True)
class Series:
    task: str
    metric: str
    higher_is_better: bool
    points: list[Point]


@dataclass(frozen=True)
class Trend:
    runs: list[str]
    scope: Scope
    comparisons: int
    """Every pair of checkpoints in every series, since any of them could have been the best so far."""
    series: list[Series]
    notes: list[str]
    format: int = FORMAT


@dataclass(frozen=True)
class _Result:
    """One checkpoint on one task or pool, which is ours or else the harness's own."""

    run: Run
    task: str
    scores: dict[str, Score]
    graded: Graded | None = None
    samples: stock.Samples | None = None

    @property
    def look(self) -> Look | None:
        record = self.graded.members[0].record if self.graded else None
        return Look(record.gate.draws, record.gate.planned) if record and record.gate and record.stopped_early else None

    @property
    def gate(self) -> str | None:
        gate = self.graded.members[0].record.gate if self.graded and not self.graded.is_pool else None
        return f"{gate.verdict} against {gate.baseline}" if gate else None

    def higher_is_better(self, metric: str) -> bool:
        if self.graded:
            return self.graded.metric(metric).higher_is_better
        task = self.run.stock[self.task]
        return all(stock.higher_is_better(task, key) for key in stock.reported(task) if stock.label(key) == metric)

    def mean(self, read: Callable[[Grade], float | None], scale: int = 1) -> float | None:
        """Over the replies. None unless it is known for all."""
        values = [read(grade) for item in self.graded.scored for grade in item.grades] if self.graded else []
        known = [value for value in values if value is not None]
        return tidy(scale * fmean(known)) if known and len(known) == len(values) else None

    def paired(self, new: "_Result", metric: str) -> Pair | str:
        """With this one as BASE, or else why not."""
        found, pair = Findings(["they did not both log the same tasks' samples"]), None
        if self.graded and new.graded and _members(self.graded) == _members(new.graded):
            found = sum(map(check_task, self.graded.members, new.graded.members), Findings())
            pair = None if found.refusals else pair_graded(self.graded, new.graded, metric)
        elif self.samples and new.samples and self.samples.documents and new.samples.documents:
            sides = self.run.stock[self.task], new.run.stock[self.task], self.samples, new.samples
            found = check_stock(*sides)
            pair = next((pair for pair in pair_stock(*sides) if pair.metric == metric), None)
        return "; ".join(found.refusals) or pair or "the metric cannot be paired by problem"


def trend_of(runs: Sequence[Run], scope: Scope, only: Sequence[str] = (), metrics: Sequence[str] = ()) -> Trend:
    """`runs` are in their order. `metrics` stand in for each task's headline."""
    ours = [task for run in runs for task in run.tasks.values()]
    names = [*pools(ours), *sorted({task.name for task in ours}), *sorted({name for run in runs for name in run.stock})]
    chosen, notes = chosen_tasks(names, only), list[str]()
    lines: dict[tuple[str, str], list[_Result]] = {}
    for name in filter(chosen.__contains__, dict.fromkeys(names)):
        for run in runs:
            if result := _result(run, name, metrics, notes):
                for metric in result.scores:
                    lines.setdefault((name, metric), []).append(result)
    if not lines:
        wanted = f"a score for {', '.join(metrics)}" if metrics else "a score"
        raise RunError(" ".join([f"None of these runs has {wanted}.", *notes]))
    comparisons = max(1, sum(comb(len(results), 2) for results in lines.values()))
    series = [
        Series(
            name, metric, results[0].higher_is_better(metric), list(_points(results, metric, scope, comparisons, notes))
        )
        for (name, metric), results in lines.items()
    ]
    return Trend([run.name for run in runs], scope, comparisons, series, list(dict.fromkeys(notes)))


def _members(graded: Graded) -> list[str]:
    return [task.name for task in graded.members]


def _result(run: Run, name: str, metrics: Sequence[str], notes: list[str]) -> _Result | None:
    if name in run.stock:
        samples = stock.read_samples(run.stock[name])
        scores = stock.scores(run.stock[name], samples).items()
        wanted = {metric: score for metric, score in scores if (metric in metrics if metrics else score.percent)}
        return _Result(run, name, wanted, samples=samples)
    if name in run.tasks:
        members = [run.tasks[name]]
        if not members[0].summary:
            notes.append(f"{name}: {run.name} is {why_no_score(members[0])}.")
            return None
    else:
        members = pools(run.tasks.values()).get(name, [])
        if len(members) < 2 or any(not task.summary or task.record.stopped_early for task in members):
            return None
    graded = Graded(name, members)
    found = {metric: graded.score(metric) for metric in metrics or graded.headline if metric in graded.metric_names}
    return _Result(run, name, {metric: score for metric, score in found.items() if score}, graded)


def _direction(gain: Estimate) -> Direction:
    return Direction.BETTER if gain.low > 0 else Direction.WORSE if gain.high < 0 else Direction.UNCLEAR


def _points(
    results: Sequence[_Result], metric: str, scope: Scope, comparisons: int, notes: list[str]
) -> Iterator[Point]:
    def step(base: _Result | None, new: _Result) -> Step | None:
        if base is None:
            return None
        if isinstance(pair := base.paired(new, metric), str):
            notes.append(f"{new.task}: {new.run.name} (NEW) is not compared with {base.run.name} (BASE): {pair}.")
            return None
        look = min(filter(None, (base.look, new.look)), key=lambda look: look.draws, default=None)
        terms, level = Terms(GateRule(), scope, comparisons, look), family_level(comparisons)
        direction = _direction(gain := terms.gain(pair)(level))
        others = (other and _direction(terms.gain(other)(level)) for other in pair.doubts.values())
        if direction is not Direction.UNCLEAR and any(other is not direction for other in others):
            notes.append(f"{new.task}: whether {new.run.name} differs from {base.run.name} turns on invalid judgments.")
            direction = Direction.UNCLEAR
        return Step(base.run.name, len(pair.ids), Score.of(gain.scaled(pair.sign)), direction)

    sign = 1 if results[0].higher_is_better(metric) else -1
    previous = best = None
    for result in results:
        from_previous = step(previous, result)
        from_best = from_previous if best is previous else step(best, result)
        health = result.mean(lambda grade: grade.output_tokens), result.mean(lambda grade: grade.truncated, 100)
        score = None if result.look else result.scores[metric]
        yield Point(result.run.name, score, result.look, *health, from_previous, from_best, result.gate)
        # By the paired difference, so that an easier subset does not make a checkpoint the best. Once two checkpoints
        # in a row share a protocol that the best does not, the best is sought among them.
        if not from_best and from_previous and previous and not previous.look:
            best, from_best = previous, from_previous
        if score and (best is None or (from_best and sign * from_best.difference.value > 0)):
            best = result
        previous = result
