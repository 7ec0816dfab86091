"""Measure, by seeded simulation, how often the gate errs in the benchmark scope and what stopping early saves.

    python benchmarks/gate.py SAMPLES [--trials N] [--slots N]

SAMPLES is a folder of files named like aime2025_MODEL.jsonl and math500_MODEL.jsonl, with one problem a line: its
"gold", and its "samples" as [answer, tokens]. A reply takes as long as its tokens, and a simulated wrong reply three
times as long as a right one. Every trial draws a new baseline too. Exits 1 if a target is missed.
"""

import argparse
import heapq
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import permutations
from pathlib import Path
from statistics import fmean

import numpy as np

from mathbench_tasks.metrics.gate import Scope, Verdict, change_interval, decide
from mathbench_tasks.metrics.intervals import Array
from mathbench_tasks.metrics.noise import Moments
from mathbench_tasks.metrics.sequential import Schedule, look_interval
from mathbench_tasks.report.document import Table, render

Rng = np.random.Generator
Draw = Callable[[Rng, np.ndarray], tuple[Array, Array]]
"""A model: for each of these problems, one reply's score and its length."""
Models = Callable[[Rng], tuple[Draw, Draw, float]]
"""The baseline, the new model and the tolerance in points."""

PASS, FAIL = Verdict.PASS, Verdict.REGRESSION
MIXES = {"mostly easy": (0.9, 0.3), "mostly hard": (0.3, 0.6), "nearly all unanimous": (0.05, 0.03)}
"""The beta distributions of the problems' chances of being solved."""


@dataclass(frozen=True)
class Case:
    name: str
    models: Models
    problems: int
    samples: tuple[int, int]
    wanted: Verdict | None = None
    """None where the true loss equals the tolerance, so that either verdict is an error."""
    least: float = 0
    saving: float = 0


@dataclass(frozen=True)
class Trial:
    fixed: Verdict
    sequential: Verdict
    prefix: int
    overshoot: int
    busy: float
    """The share of the slots in use, until the last draw was started."""


def simulated(chances: Array) -> Draw:
    def draw(rng: Rng, problems: np.ndarray) -> tuple[Array, Array]:
        right = rng.random(len(problems)) < chances[problems]
        return right.astype(float), rng.lognormal(0, 0.5, len(problems)) * np.where(right, 1, 3)

    return draw


def lowered(rng: Rng, chances: Array, points: float, evenly: bool) -> Array:
    """Every problem loses the same share of its chance, or a few lose all of theirs."""
    loss = points / 100 * len(chances)
    if evenly:
        return chances * (1 - loss / chances.sum())
    order = rng.permutation(len(chances))
    taken = np.diff(np.minimum(np.cumsum(chances[order]), loss), prepend=0)
    return chances - taken[np.argsort(order)]


def synthetic(mix: str, loss: float, tolerance: float, evenly: bool, rng: Rng) -> tuple[Draw, Draw, float]:
    chances = rng.beta(*MIXES[mix], 400)
    while chances.mean() < loss / 100:
        chances = rng.beta(*MIXES[mix], 400)
    return simulated(chances), simulated(lowered(rng, chances, loss, evenly)), tolerance


@dataclass(frozen=True)
class Real:
    """A model that repeats its real replies, so that its true score is their mean."""

    right: Array
    tokens: Array

    def __call__(self, rng: Rng, problems: np.ndarray) -> tuple[Array, Array]:
        picked = rng.integers(self.right.shape[1], size=len(problems))
        return self.right[problems, picked], self.tokens[problems, picked]

    def above(self, other: "Real") -> float:
        return 100 * float(self.right.mean() - other.right.mean())

    @property
    def noise(self) -> float:
        return float(self.right.var(axis=1).mean())


def read_models(folder: Path, benchmark: str) -> Iterator[Real]:
    for path in sorted(folder.glob(f"{benchmark}_*.jsonl")):
        rows = sorted(map(json.loads, path.read_bytes().splitlines()), key=lambda row: row["id"])
        held = min(len(row["samples"]) for row in rows)
        table = np.array([[(answer == row["gold"], size) for answer, size in row["samples"][:held]] for row in rows])
        yield Real(table[..., 0].astype(float), np.maximum(table[..., 1], 1).astype(float))


def cases(folder: Path) -> Iterator[Case]:
    def among(choices: Sequence[tuple[Draw, Draw, float]]) -> Models:
        return lambda rng: choices[rng.integers(len(choices))]

    if not (models := list(read_models(folder, "aime2025"))):
        sys.exit(f"{folder} holds no aime2025_*.jsonl.")
    pairs = [(base, new, base.above(new)) for base, new in permutations(models, 2)]
    at_limit = among([pair for pair in pairs if 0 < pair[2] <= 10])
    for samples in ((32, 32), (32, 4), (2, 8), (1, 1)):
        yield Case("AIME 2025, real loss = tolerance", at_limit, 30, samples)
    for mix in MIXES:
        for evenly, where in ((True, "spread"), (False, "in few problems")):
            yield Case(f"{mix}, loss 5 {where}, tolerance 5", partial(synthetic, mix, 5, 5, evenly), 400, (8, 8))
    for mix, samples in (("mostly easy", (2, 8)), ("nearly all unanimous", (8, 2))):
        yield Case(f"{mix}, loss 1 spread, tolerance 1", partial(synthetic, mix, 1, 1, True), 400, samples)
    itself = among([(model, model, 5) for model in models])
    yield Case("AIME 2025, unchanged, tolerance 5", itself, 30, (32, 32), PASS, 0.85)
    noisiest = max(models, key=lambda model: model.noise)
    yield Case("the same, the noisiest model", among([(noisiest, noisiest, 5)]), 30, (32, 32), PASS)
    losses = [(base, new, 2) for base, new, loss in sorted(pairs, key=lambda pair: pair[2]) if 5 <= loss <= 10]
    yield Case("AIME 2025, real loss 5 to 10, tolerance 2", among(losses), 30, (32, 32), FAIL, 0.8)
    yield Case("the same, the smallest of those losses", among(losses[:1]), 30, (32, 32), FAIL)
    if larger := [(model, model, 2) for model in read_models(folder, "math500")]:
        yield Case("MATH-500, unchanged, tolerance 2", among(larger), len(larger[0][0].right), (8, 8), PASS)
    for loss, tolerance, *target in ((0, 5, PASS, 0.95, 4), (10, 2, FAIL, 0.99, 8), (30, 2, FAIL, 0.99, 25)):
        for mix in ("mostly easy", "mostly hard"):
            models_of = partial(synthetic, mix, loss, tolerance, True)
            yield Case(f"{mix}, loss {loss}, tolerance {tolerance}", models_of, 400, (8, 8), *target)


def trial(case: Case, slots: int, rng: Rng, served: bool) -> Trial:
    """Unless `served`, all replies are at hand, as in a resumed run. That is quicker and gives the same verdict."""
    base_model, new_model, points = case.models(rng)
    owners = np.tile(np.arange(case.problems), case.samples[0])
    base = Moments.of_draws(owners, base_model(rng, owners)[0], case.problems)
    order = np.concatenate([rng.permutation(case.problems) for _ in range(case.samples[1])])
    scores, lengths = new_model(rng, order)

    def verdict(look: int) -> Verdict:
        new = Moments.of_draws(order[:look], scores[:look], case.problems)
        interval = partial(look_interval, cache(change_interval(base, new, Scope.BENCHMARK)), look, len(order))
        return decide(interval, points / 100)

    saved = () if served else range(len(order))
    schedule = Schedule(len(order), slots, lambda look: verdict(look) is not Verdict.INCONCLUSIVE, saved)
    started, busy = serve(schedule, lengths.tolist(), slots)
    assert schedule.stop
    return Trial(verdict(len(order)), verdict(schedule.stop), schedule.stop, started - schedule.stop, busy)


def serve(schedule: Schedule, lengths: Sequence[float], slots: int) -> tuple[int, float]:
    """A server whose replies take as long as they are. Returns the draws started, and the share of slots in use."""
    running: list[tuple[float, int]] = []
    started, now, used, busy = 0, 0.0, 0.0, 1.0
    while True:
        while len(running) < slots and (place := schedule.take()) is not None:
            heapq.heappush(running, (now + lengths[place], place))
            started, busy = started + 1, used / (slots * now) if now else 1.0
        if not running:
            return started, busy
        used += len(running) * (running[0][0] - now)
        now, place = heapq.heappop(running)
        schedule.end(place)


def measure(case: Case, trials: int, slots: int) -> tuple[list[str], bool]:
    rng = np.random.default_rng(0)
    found = [trial(case, slots, rng, number < trials) for number in range(trials if case.wanted else 8 * trials)]
    served = found[:trials]
    rules = [[one.fixed for one in found], [one.sequential for one in found]]
    rates = [{verdict: rule.count(verdict) / len(rule) for verdict in (PASS, FAIL)} for rule in rules]
    prefix, overshoot = fmean(one.prefix for one in found), fmean(one.overshoot for one in served)
    saving = case.problems * case.samples[1] / prefix
    if case.wanted:
        holds = all(rate[case.wanted] >= case.least for rate in rates) and saving >= case.saving
    else:
        holds = all(share <= 0.05 for rate in rates for share in rate.values())
    shares = [f"{rate[PASS]:.1%} / {rate[FAIL]:.1%}" for rate in rates]
    costs = f"{prefix:,.0f}", f"{saving:.1f}", f"{overshoot:.0f}", f"{saving * prefix / (prefix + overshoot):.1f}"
    size, busy = "{} × {} / {}".format(case.problems, *case.samples), fmean(one.busy for one in served)
    target = "no target" if case.wanted and not case.least else "met" if holds else "MISSED"
    return [case.name, size, *shares, *costs, f"{busy:.0%}", target], holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--trials", type=int, default=250, help="for each case; eight times as many for an error rate")
    parser.add_argument("--slots", type=int, default=64, help="the replies that the model works on at once")
    args = parser.parse_args()
    results = [measure(case, args.trials, args.slots) for case in cases(args.samples)]
    headers = ["Case", "Problems × samples in BASE / NEW", "Full run: pass / fail", "Sequential: pass / fail"]
    headers += ["Deciding prefix", "Times fewer", "Overshoot", "Times fewer with it", "Slots busy", "Target"]
    print(render([Table(headers, [row for row, _ in results], labels=2)], "md"), end="")
    return 0 if all(holds for _, holds in results) else 1


if __name__ == "__main__":
    sys.exit(main())
