"""Other readings of two runs that hold invalid judgments. A verdict stands only if every one of them gives it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from mathbench_tasks.errors import OptionError
from mathbench_tasks.grading.invalid import MOST_INVALID, counted_votes, invalid_share, settled_by, without_invalid
from mathbench_tasks.items import Grade, Problem, Scored
from mathbench_tasks.options import Options
from mathbench_tasks.runs.run import TaskRun
from mathbench_tasks.runs.stored_code import suite_to_regrade
from mathbench_tasks.scores.graded import Graded
from mathbench_tasks.suites.common.scoring import rescored
from mathbench_tasks.suites.common.suite import Suite


def doubts(base: Graded, new: Graded) -> Iterator[tuple[str, Graded, Graded]]:
    """Each reading's condition in words, with BASE and NEW as it has them.

    Where a judge is broken, what remains without its judgments is no fair sample: it may be only the replies that
    were cut off. The verdict must then hold whatever those judgments would have said.
    """
    if not any(_has_invalid(grade) for run in (base, new) for item in run.scored for grade in item.grades):
        return
    yield "without them", _changed(base, without_invalid), _changed(new, without_invalid)
    if any(invalid_share(task.scored) > MOST_INVALID for run in (base, new) for task in run.members):
        yield "had NEW's been full marks", base, _changed(new, _at_best)
        yield "had BASE's been full marks", _changed(base, _at_best), new


def _has_invalid(grade: Grade) -> bool:
    return not grade.marked_by and any(vote.value is None for vote in grade.votes)


def _changed(graded: Graded, change: Callable[[Suite, Sequence[Scored]], list[Scored] | None]) -> Graded:
    def changed(task: TaskRun) -> TaskRun:
        try:
            suite = suite_to_regrade(task.name, task.record, Options.parse(task.record.options))
        except OptionError:  # the user's own code is gone, so those problems cannot be scored again
            return replace(task, scored=[item for item in task.scored if not any(map(_has_invalid, item.grades))])
        found = change(suite, task.scored)
        return task if found is None else replace(task, scored=found)

    return Graded(graded.name, list(map(changed, graded.members)))


def _at_best(suite: Suite, scored: Sequence[Scored]) -> list[Scored] | None:
    if all(vote.value is not None for vote in counted_votes(suite, scored)):
        return None
    return rescored(suite.run_hook, scored, partial(_with_full_marks, suite))


def _with_full_marks(suite: Suite, problem: Problem, grade: Grade) -> Grade:
    if not _has_invalid(grade):
        return grade
    votes = tuple(replace(vote, value=1.0) if vote.value is None else vote for vote in grade.votes)
    return settled_by(suite, problem, grade, votes)
