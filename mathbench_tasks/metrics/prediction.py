"""The score that people would give to every response, from their marks on a random few (arXiv 2301.09633)."""

import numpy as np

from mathbench_tasks.metrics.intervals import Estimate, Values, mean_interval


def people_score(automatic: Values, marks: Values, drawn: Values, weights: Values | None = None) -> Estimate:
    """The automatic score of all responses, plus the mean by which people differ from it on those that were drawn.

    Each argument has a value a response. Scores are from 0 to 1, `marks` is NaN where nobody has marked, `drawn` is 1
    for the random sample, and `weights` average 1. A drawn response with no mark may have been skipped for a reason, so
    the interval allows for it to deserve anything.
    """
    guessed, given, sample = np.asarray(automatic, float), np.asarray(marks, float), np.asarray(drawn, bool)
    weight = np.ones(len(guessed)) if weights is None else np.asarray(weights, float)
    overall, count = float(np.mean(weight * guessed)), int(sample.sum())
    bounds = (float(np.min(-weight * guessed)), float(np.max(weight * (1 - guessed))))

    def corrected(skipped: float) -> Estimate:
        errors = (weight * (np.nan_to_num(given, nan=skipped) - guessed))[sample]
        if count == len(guessed):
            return Estimate(*[overall + float(errors.mean())] * 3)
        # Drawing without replacement tells as much as a larger sample would with it.
        found = mean_interval(errors, bounds, size=count / (1 - count / len(guessed)))
        return Estimate(overall + found.value, overall + found.low, overall + found.high)

    value = overall + float(np.nanmean((weight * (given - guessed))[sample]))
    low, high = corrected(0).low, corrected(1).high
    return Estimate(*(min(max(number, 0.0), 1.0) for number in (value, min(low, value), max(high, value))))
