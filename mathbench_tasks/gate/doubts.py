"""Other readings of two runs that hold invalid judgments. A verdict stands only if every one of them gives it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from mathbench_tasks.errors import OptionError
from mathbench_tasks.grading.invalid import (
    MOST_INVALID,
    has_invalid,
    invalid_share,
    with_invalid_as_full_marks,
    without_invalid,
)
from mathbench_tasks.items import Scored
from mathbench_tasks.options import Options
from mathbench_tasks.runs.run import TaskRun
from mathbench_tasks.runs.stored_code import suite_to_regrade
from mathbench_tasks.scores.graded import Graded
from mathbench_tasks.suites.common.suite import Suite


def doubts(base: Graded, new: Graded) -> Iterator[tuple[str, Graded, Graded]]:
    """Each reading's condition in words, with BASE and NEW as it has them.

    Where a judge is broken, what remains without its judgments is no fair sample: it may be only the replies that
    were cut off. The verdict must then hold whatever those judgments would have said.
    """
    if not any(has_invalid(grade) for run in (base, new) for item in run.scored for grade in item.grades):
        return
    yield "without them", _changed(base, without_invalid), _changed(new, without_invalid)
    if any(invalid_share(task.scored) > MOST_INVALID for run in (base, new) for task in run.members):
        yield "had NEW's been full marks", base, _changed(new, with_invalid_as_full_marks)
        yield "had BASE's been full marks", _changed(base, with_invalid_as_full_marks), new


def _changed(graded: Graded, change: Callable[[Suite, Sequence[Scored]], list[Scored] | None]) -> Graded:
    def changed(task: TaskRun) -> TaskRun:
        try:
            suite = suite_to_regrade(task.name, task.record, Options.parse(task.record.options))
        except OptionError:  # the user's own code is gone, so those problems cannot be scored again
            return replace(task, scored=[item for item in task.scored if not any(map(has_invalid, item.grades))])
        found = change(suite, task.scored)
        return task if found is None else replace(task, scored=found)

    return Graded(graded.name, list(map(changed, graded.members)))
