"""Judgments that arrived but hold no verdict. A few cost the model points, and many mean that the judge is broken."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from mathbench_common.text import one_line
from mathbench_judges import ReplyStore, aggregate
from mathbench_tasks.items import Grade, Problem, Scored, Vote
from mathbench_tasks.responses.placed import PlacedTask
from mathbench_tasks.suites.common import roles
from mathbench_tasks.suites.common.scoring import rescored
from mathbench_tasks.suites.common.suite import Suite

_BROKEN_ABOVE = 1 / 5
_SHOWN_CHARACTERS = 400


def counted_votes(suite: Suite, scored: Sequence[Scored]) -> list[Vote]:
    """Those that decide a score. A judge that only looks for a label may rightly find none."""
    grades = () if suite.judge_role is roles.LABEL_READER else (grade for item in scored for grade in item.grades)
    return [vote for grade in grades if not grade.marked_by for vote in grade.votes]


def broken_judge(task: PlacedTask, scored: Sequence[Scored]) -> str | None:
    """Why the task has no score, if too many of one judge's judgments are invalid."""
    if task.suite.options.allow_invalid_judgments:
        return None
    by_judge = defaultdict(list)
    for vote in counted_votes(task.suite, scored):
        by_judge[vote.judge].append(vote)
    marked = [vote.judge for item in scored for grade in item.grades if grade.marked_by for vote in grade.votes]
    for judge, votes in by_judge.items():
        invalid, total = [vote for vote in votes if vote.value is None], len(votes) + marked.count(judge)
        if len(invalid) > _BROKEN_ABOVE * total:
            text = one_line(ReplyStore(task.folder.verdicts).text(invalid[0].key))
            return (
                f"{task.name} has no score: {len(invalid)} of the {total} judgments of {judge} are invalid, so the "
                f'judge is broken. One is {invalid[0].verdict} and ends: "{text[-_SHOWN_CHARACTERS:]}"\n'
                "Every response and reply is saved. Regrade with another judge, prompt or max_tokens (`mathbench grade "
                "RUN --config FILE`), or set the option `allow_invalid_judgments: true` to score them 0."
            )
    return None


def without_invalid(suite: Suite, scored: Sequence[Scored]) -> list[Scored] | None:
    """The problems as the valid judgments alone score them, less any response that has only invalid ones.

    None if no invalid judgment counts.
    """
    if all(vote.value is not None for vote in counted_votes(suite, scored)):
        return None
    return rescored(suite.run_hook, scored, partial(_by_valid_votes, suite))


def _by_valid_votes(suite: Suite, problem: Problem, grade: Grade) -> Grade | None:
    valid = tuple(vote for vote in grade.votes if vote.value is not None)
    if grade.marked_by or len(valid) == len(grade.votes):
        return grade
    return settled_by(suite, problem, grade, valid) if valid else None


def settled_by(suite: Suite, problem: Problem, grade: Grade, votes: tuple[Vote, ...]) -> Grade:
    """The grade, had these been its only votes."""
    value = aggregate([vote.value for vote in votes], suite.options.aggregate)
    return suite.settle(problem, replace(grade, votes=votes, panel=value), value)
