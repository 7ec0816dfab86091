"""The gate's result. `--format json` is these values, field for field."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from statistics import fmean

from mathbench_tasks.errors import OptionError, suggest
from mathbench_tasks.gate.comparable import SIDES, Findings, check_stock, check_task
from mathbench_tasks.gate.pairs import Pair, pair_graded, pair_stock
from mathbench_tasks.metrics.gate import Verdict, decide, family_level, problems_needed, samples_needed, sign_test
from mathbench_tasks.metrics.intervals import LEVEL
from mathbench_tasks.runs.records import FORMAT
from mathbench_tasks.runs.run import Run, StockTask
from mathbench_tasks.scores import stock
from mathbench_tasks.scores.graded import Graded, Score, pools, tidy, why_no_score

EXIT_CODES = {Verdict.PASS: 0, Verdict.REGRESSION: 1, Verdict.INVALID: 2, Verdict.INCONCLUSIVE: 3}


@dataclass(frozen=True)
class Flip:
    id: str
    base: float
    new: float


@dataclass(frozen=True)
class Difference:
    task: str
    metric: str
    higher_is_better: bool
    verdict: Verdict
    problems: int
    base: float
    new: float
    difference: Score
    """NEW minus BASE, in points."""
    adjusted: Score
    """The same with the interval widened for the number of comparisons. It is what must show a regression."""
    lost: list[Flip]
    gained: list[Flip]
    sign_test_p: float
    samples_needed: int | None
    problems_needed: int | None
    notes: list[str]


@dataclass(frozen=True)
class Comparison:
    base: str
    new: str
    tolerance: float | None
    verdict: Verdict
    exit_code: int
    differences: list[Difference]
    refusals: list[str]
    not_compared: dict[str, str]
    """The reason, by task."""
    notes: list[str]
    format: int = FORMAT


@dataclass
class _Pairing:
    """Gathers what can be compared, and what stands in the way."""

    base: Run
    new: Run
    pairs: list[Pair] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    not_compared: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _usable: dict[str, bool] = field(default_factory=dict)

    def add(self, name: str) -> None:
        base, new = self.base, self.new
        if name in base.stock and name in new.stock:
            self._add_stock(base.stock[name], new.stock[name])
        elif self._is_usable(name):
            self._add_graded(Graded(name, [base.tasks[name]]), Graded(name, [new.tasks[name]]))

    def add_pool(self, name: str, members: Sequence[str]) -> None:
        if usable := [member for member in members if self._is_usable(member)]:
            self._add_graded(*(Graded(name, [run.tasks[member] for member in usable]) for run in (self.base, self.new)))

    def _is_usable(self, name: str) -> bool:
        if name not in self._usable:
            self._usable[name] = self._examine(name)
        return self._usable[name]

    def _examine(self, name: str) -> bool:
        base, new = self.base.tasks.get(name), self.new.tasks.get(name)
        sides = zip(SIDES, (base, new), strict=True)
        if unscored := [f"{side} is {why_no_score(task)}" for side, task in sides if task and not task.summary]:
            return self._accept(name, Findings(unscored))
        if base and new:
            return self._accept(name, check_task(base, new))
        in_base = name in self.base.tasks or name in self.base.stock
        self.not_compared[name] = "BASE ran it and NEW did not" if in_base else "NEW ran it and BASE did not"
        return False

    def _accept(self, name: str, findings: Findings) -> bool:
        self.refusals += [f"{name}: {refusal}." for refusal in findings.refusals]
        self.notes += [f"{name}: {note}." for note in findings.notes]
        return not findings.refusals

    def _add_graded(self, base: Graded, new: Graded) -> None:
        for metric in base.headline:
            if metric in new.headline and (pair := pair_graded(base, new, metric)):
                self.pairs.append(pair)
            else:
                self.not_compared[f"{base.name} {metric}"] = "the metric cannot be paired by problem"

    def _add_stock(self, base: StockTask, new: StockTask) -> None:
        if unlogged := [side for side, task in zip(SIDES, (base, new), strict=True) if not task.samples_file]:
            self.not_compared[base.name] = f"{' and '.join(unlogged)} ran it without --log_samples"
            return
        before, after = stock.read_samples(base), stock.read_samples(new)
        if self._accept(base.name, check_stock(base, new, before, after)):
            pairs = list(pair_stock(base, new, before, after))
            self.pairs += pairs
            for metric in sorted({*map(stock.label, stock.reported(base))} - {pair.metric for pair in pairs}):
                self.not_compared[f"{base.name} {metric}"] = "it is not a mean of values from 0 to 1 in both runs"


def compare_runs(base: Run, new: Run, tolerance: float | None = None, only: Sequence[str] = ()) -> Comparison:
    """`tolerance` is in points. `only` holds names of tasks or pools, or wildcards."""
    tasks = sorted({*base.tasks, *new.tasks}) + sorted({*base.stock, *new.stock} - {*base.tasks, *new.tasks})
    pooled = pools({**new.tasks, **base.tasks}.values())
    chosen = _chosen([*tasks, *pooled], only)
    pairing = _Pairing(base, new)
    for name in filter(chosen.__contains__, tasks):
        pairing.add(name)
    for name, members in pooled.items():
        shared = [task.name for task in members if task.name in base.tasks and task.name in new.tasks]
        if name in chosen and (len(shared) > 1 or not chosen.issuperset(shared)):
            pairing.add_pool(name, [task.name for task in members])
    if not pairing.pairs and not pairing.refusals:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in pairing.not_compared.items())
        pairing.refusals.append(f"The runs have no task in common that can be compared ({reasons}).")
    differences = [_difference(pair, tolerance, len(pairing.pairs)) for pair in pairing.pairs]
    verdicts = {Verdict.INVALID} if pairing.refusals else {difference.verdict for difference in differences}
    verdict = min(verdicts, key=[Verdict.INVALID, Verdict.REGRESSION, Verdict.INCONCLUSIVE, Verdict.PASS].index)
    found = differences, pairing.refusals, pairing.not_compared, pairing.notes
    return Comparison(base.name, new.name, tolerance, verdict, EXIT_CODES[verdict], *found)


def _chosen(names: Sequence[str], patterns: Sequence[str]) -> set[str]:
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise OptionError(f'Neither run has a task "{pattern}". {suggest(pattern, names)}')
    return {name for name in names if not patterns or any(fnmatchcase(name, pattern) for pattern in patterns)}


def _difference(pair: Pair, tolerance: float | None, comparisons: int) -> Difference:
    allowed = None if tolerance is None else tolerance / 100
    verdict, gains = decide(pair.gain, allowed, comparisons), pair.gains
    flips = [
        (gain, Flip(key, tidy(100 * before), tidy(100 * after)))
        for key, gain, before, after in zip(pair.ids, gains, pair.base.means, pair.new.means, strict=True)
    ]
    flips.sort(key=lambda flip: -abs(flip[0]))
    lost, gained = [flip for gain, flip in flips if gain < 0], [flip for gain, flip in flips if gain > 0]
    notes = list(_unfinished(pair))
    samples = problems = None
    if verdict is Verdict.INCONCLUSIVE and allowed is not None and not pair.corpus_interval:
        if not (pair.base.greedy and pair.new.greedy):
            runs = [[[pair.sign * value for value in own] for own in side.samples] for side in (pair.base, pair.new)]
            samples = samples_needed(runs[0], runs[1], allowed, comparisons)
        problems = problems_needed(gains, allowed, comparisons)
        notes.append(_forecast(pair, samples, problems))
    if verdict is not Verdict.REGRESSION and decide(pair.gain, allowed) is Verdict.REGRESSION:
        notes.append(f"Tested alone this would be a regression, but not as one of {comparisons} comparisons.")
    return Difference(
        task=pair.task,
        metric=pair.metric,
        higher_is_better=pair.higher_is_better,
        verdict=verdict,
        problems=len(pair.ids),
        base=tidy(100 * pair.base.value),
        new=tidy(100 * pair.new.value),
        difference=Score.of(pair.gain(LEVEL).scaled(pair.sign)),
        adjusted=Score.of(pair.gain(family_level(comparisons)).scaled(pair.sign)),
        lost=lost,
        gained=gained,
        sign_test_p=sign_test(len(lost), len(gained)),
        samples_needed=samples,
        problems_needed=problems,
        notes=notes,
    )


def _unfinished(pair: Pair) -> Iterator[str]:
    before, after = pair.base.unfinished, pair.new.unfinished
    if before and pair.sign * (pair.new.value - pair.base.value) < 0 and fmean(after) > fmean(before):
        cut = sum(gain < 0 and now > old for gain, old, now in zip(pair.gains, before, after, strict=True))
        yield (
            f"The loss comes with more unfinished reasoning: {fmean(before):.1%} of replies in BASE and "
            f"{fmean(after):.1%} in NEW, with more of it in {cut} of the lost problems. Check max_gen_toks."
        )


def _forecast(pair: Pair, samples: int | None, problems: int | None) -> str:
    held = min(max(map(len, side.samples)) for side in (pair.base, pair.new))
    if samples:
        about = "at least" if held == 1 else "about"
        return f"If the difference holds, {about} {samples} samples a problem ({samples - held} more) would decide it."
    if problems:
        return f"No number of samples would decide it. About {problems:,} problems like these would."
    return "No number of samples would decide it: the difference is too close to the tolerance."
