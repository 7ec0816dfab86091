"""The score of the answer that most of a problem's samples give."""

from collections.abc import Callable, Sequence
from statistics import fmean


def majority_score(answers: Sequence[tuple[str, float]], same: Callable[[str, str], bool]) -> float:
    """From each sample's answer and score. A tie earns the mean of the tied answers, as a fair draw among them would.

    The vote never looks at the scores: an answer that a judge marked both ways keeps all its votes, and earns the
    mean of its marks. `same` may be slow, so it is no longer asked once the result is settled.
    """
    waiting: dict[str, list[float]] = {}
    for text, score in answers:
        waiting.setdefault(text, []).append(score)
    leaders: list[list[float]] = []
    while waiting:
        most = len(leaders[0]) if leaders else 0
        left = [score for scores in waiting.values() for score in scores]
        if len(left) < most:
            break
        if len(set(left)) == 1 and max(map(len, waiting.values())) > most:
            return left[0]
        # Right answers go first, which soon leaves only wrong ones, and it may not matter which of those wins.
        first = max(waiting, key=lambda text: (max(waiting[text]), len(waiting[text])))
        group = [score for text in list(waiting) if text == first or same(first, text) for score in waiting.pop(text)]
        if len(group) >= most:
            leaders = [*leaders, group] if len(group) == most else [group]
    return fmean(map(fmean, leaders)) if leaders else 0.0
