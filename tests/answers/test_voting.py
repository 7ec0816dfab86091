from itertools import combinations
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mathbench_tasks.items import Grade, Problem
from mathbench_tasks.metrics.voting import majority_score
from mathbench_tasks.suites.answerbench import process_results as answers_hook
from mathbench_tasks.suites.gpqa import process_results as choices_hook


def measured(hook, *answers):
    grades = [Grade(score, "", "", extracted) for extracted, score in answers]
    return hook(Problem("1", "", "", "").to_json(), grades)


def test_the_hook_lets_equal_answers_vote_together():
    shares = measured(answers_hook, ("2n+2", 1), ("2(n+1)", 1), ("2+n+n", 1), ("n", 0), ("n", 0), (None, 0))
    assert shares["maj@6"] == 1
    assert [name for name in shares if name.startswith("maj@")] == ["maj@2", "maj@4", "maj@6"]
    assert measured(choices_hook, ("A", 1), ("B", 0), (None, 0))["maj@3"] == 0.5
    assert "maj@1" not in measured(answers_hook, ("3", 1))


def test_an_answer_that_a_judge_marks_both_ways_keeps_its_votes():
    answers = [("1/2", 1), ("1/2", 0), ("0.5", 1), ("0.5", 1), ("3", 0), ("3", 0), ("3", 0)]
    assert measured(answers_hook, *answers)["maj@7"] == 0.75


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.sampled_from([*"aAbBc", None]), st.sampled_from([0, 0, 0.5, 1])), min_size=1, max_size=8),
    st.integers(1, 8),
)
def test_a_vote_of_k_is_the_mean_over_every_choice_of_k_samples(answers, k):
    def vote(chosen):
        groups = [[score for text, score in chosen if text and text.lower() == letter] for letter in "abc"]
        most = max(map(len, groups))
        return fmean(fmean(group) for group in groups if len(group) == most) if most else 0

    k = min(k, len(answers))
    expected = fmean(map(vote, combinations(answers, k)))
    assert majority_score(answers, lambda a, b: a.lower() == b.lower(), k) == pytest.approx(expected)
