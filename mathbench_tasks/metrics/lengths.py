"""What the lengths and the ends of replies say: the score at a smaller budget, and loops."""

import re
from collections.abc import Sequence
from statistics import fmean

_TAIL = 30_000
_REPEATS = 3
_SHORTEST_LOOP = 60
_SHORTEST_COUNT = 1000  # a few like lines are a list of cases
_PROBE = 24
_MOST_PERIODS = 200


def score_by_budget(problems: Sequence[Sequence[tuple[int, float]]]) -> dict[int, float]:
    """From each problem's (tokens, score) pairs, the mean score at budgets that span the replies' lengths.

    A reply that fits a budget is the reply that the budget would have given, so one run gives the whole curve.
    """
    lengths = [tokens for replies in problems for tokens, _ in replies]
    shortest, longest = min(lengths), max(lengths)
    steps = {factor << power for power in range(longest.bit_length()) for factor in (2, 3)}
    return {
        budget: fmean(fmean(score * (tokens <= budget) for tokens, score in replies) for replies in problems)
        for budget in sorted({step for step in steps if shortest / 2 < step < longest} | {longest})
    }


def ends_in_loop(text: str) -> bool:
    """Whether a text ends with one passage three times running, or has long been changing only its numbers."""
    tail = text[-_TAIL:]
    return _repeats(tail, _SHORTEST_LOOP) or _repeats(re.sub(r"\d+", "0", tail), _SHORTEST_COUNT)


def _repeats(tail: str, shortest: int) -> bool:
    probe, end = tail[-_PROBE:], len(tail)
    for _ in range(_MOST_PERIODS):
        if (found := tail.rfind(probe, 0, end - 1)) < 0:
            break
        end = found + len(probe)
        period = len(tail) - end
        span = max(_REPEATS * period, shortest)
        if span <= len(tail) and tail[period - span :] == tail[-span:-period]:
            return True
    return False
