"""The difference between two runs' expected scores on the very problems that they ran: only sampling noise counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Self

import numpy as np
from scipy.special import stdtrit

from mathbench_tasks.metrics.intervals import LEVEL, Array, Estimate


@dataclass(frozen=True)
class Moments:
    """Of each problem's samples, which lie between 0 and 1."""

    count: Array
    mean: Array
    squares: Array
    """The sum of the squared distances from the mean."""
    cubes: Array

    @classmethod
    def of(cls, samples: Sequence[Sequence[float]]) -> Self:
        owners = np.repeat(np.arange(len(samples)), [len(own) for own in samples])
        return cls.of_draws(owners, np.concatenate(samples), len(samples))

    @classmethod
    def of_draws(cls, owners: np.ndarray, values: Array, problems: int) -> Self:
        """`owners` gives the problem of each value. A problem may have none."""
        count = np.bincount(owners, minlength=problems).astype(float)
        mean = np.bincount(owners, values, problems) / np.maximum(count, 1)
        gaps = values - mean[owners]
        squared = gaps * gaps
        sums = (np.bincount(owners, power, problems).astype(float) for power in (squared, squared * gaps))
        return cls(count, mean, *sums)


@dataclass(frozen=True)
class Noise:
    """A mean change with the cumulants of its error, from which an interval at any level follows."""

    change: float
    variance: float
    skew: float
    """The third cumulant."""
    unknown_skew: float
    """The most that problems with two samples, which cannot show theirs, could add to it or take from it."""
    step: float
    """The most that one sample moves the change."""
    freedom: float

    def interval(self, level: float = LEVEL) -> Estimate:
        quantile = float(stdtrit(self.freedom, (1 + level) / 2))
        low, high = (self.change + side * self._reach(side, quantile**2) for side in (-1, 1))
        return Estimate(self.change, max(low, -1.0), min(high, 1.0))

    def _reach(self, side: int, squared: float) -> float:
        """A score interval's: the distance d with d² = z² × (variance + slope × d).

        Were the truth further to this side, the variance would differ, at a slope of the third cumulant over the
        second. Unanimous problems show neither, so z² surprises that the runs may have missed are counted in. With
        nothing but unanimous problems that gives Wilson's z² / n.
        """
        missed = squared * self.step**2
        slope = max(side * self.skew + self.unknown_skew + missed * self.step, 0) / (self.variance + missed)
        half = squared * slope / 2
        return half + sqrt(half**2 + squared * self.variance)


def sampling_noise(base: Moments, new: Moments) -> Noise:
    """Over the problems that both runs have samples of, each with the same weight.

    One sample cannot tell noise from a real change, so for such a problem all of its departure from the mean change
    counts as noise. That also covers the choice of problems, while a run has reached only some of them.
    """
    fewest = np.minimum(base.count, new.count)
    problems, changes = int(np.count_nonzero(fewest)), new.mean - base.mean
    change = float(changes[fewest > 0].mean())
    gaps, repeated = changes[fewest == 1] - change, fewest > 1
    squared = gaps * gaps
    variance, skew = squared.sum() * problems / max(problems - 1, 1), squared @ gaps
    unknown, freedom = 0.0, len(gaps)
    for sign, run in ((-1, base), (1, new)):
        count = run.count[repeated]
        own = run.squares[repeated] / (count * (count - 1))
        variance += own.sum()
        skew += sign * (run.cubes[repeated] / (count * (count - 1) * np.maximum(count - 2, 1))).sum()
        unknown += own[count == 2].sum() / 2
        freedom += int((count - 1).sum())
    step = 1 / (problems * float(fewest[fewest > 0].min()))
    cumulants = variance / problems**2, skew / problems**3, unknown / problems**3
    return Noise(change, float(cumulants[0]), float(cumulants[1]), cumulants[2], step, freedom)
