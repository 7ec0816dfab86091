"""The score of the answer that most of a problem's samples give."""

from collections.abc import Callable, Sequence
from math import comb
from statistics import fmean

import numpy as np


def majority_score(
    answers: Sequence[tuple[str | None, float]], same: Callable[[str, str], bool], k: int | None = None
) -> float:
    """From each sample's answer and score: the exact mean over every choice of `k` samples, by default all of them.

    A sample with no answer abstains, and a tie earns the mean of the tied answers, as a fair draw among them would.
    The vote never looks at the scores: an answer that a judge marked both ways keeps all its votes, and earns the
    mean of its marks.
    """
    groups = _grouped([(text, score) for text, score in answers if text], same)
    sizes = [len(group) for group in groups]
    abstaining = len(answers) - sum(sizes)
    return sum(
        fmean(group) * _chance_to_win(len(group), sizes[:place] + sizes[place + 1 :], abstaining, k or len(answers))
        for place, group in enumerate(groups)
        if any(group)
    )


def _grouped(answers: Sequence[tuple[str, float]], same: Callable[[str, str], bool]) -> list[list[float]]:
    """The scores of each distinct answer. `same` may be slow, so it is not asked where every answer scores alike."""
    if len({score for _, score in answers}) == 1:
        return [[score for _, score in answers]]
    groups: dict[str, list[float]] = {}
    for text in sorted({text for text, _ in answers}):
        known = next((first for first in groups if same(first, text)), text)
        groups.setdefault(known, []).extend(score for each, score in answers if each == text)
    return list(groups.values())


def _chance_to_win(size: int, rivals: list[int], abstaining: int, k: int) -> float:
    """The chance that an answer with `size` votes wins among `k` samples drawn without replacement."""
    total = size + sum(rivals) + abstaining
    if k == total:
        return 0.0 if max(rivals, default=0) > size else 1 / (1 + rivals.count(size))
    chance = 0.0
    for votes in range(1, min(size, k) + 1):
        # ways[drawn, tied]: the draws of the other samples in which none beats `votes`, and `tied` rivals match it.
        # Each binomial is scaled by 2 ** -n to stay within floating point.
        able = [rival for rival in rivals if rival >= votes]
        harmless, rest = total - size - sum(able), k - votes
        ways = np.zeros((rest + 1, len(able) + 1))
        ways[:, 0] = [comb(harmless, drawn) / 2**harmless for drawn in range(rest + 1)]
        for rival in able:
            before, ways = ways, np.zeros_like(ways)
            for drawn in range(min(votes, rest) + 1):
                tie = int(drawn == votes)
                ways[drawn:, tie:] += before[: rest + 1 - drawn, : len(able) + 1 - tie] * (
                    comb(rival, drawn) / 2**rival
                )
        chance += comb(size, votes) / 2**size * float(ways[rest] @ (1 / np.arange(1, len(able) + 2)))
    return min(1.0, chance / (comb(total, k) / 2**total))
