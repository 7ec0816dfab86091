"""Which responses a person should look at."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mathbench_tasks.answers import same_answer
from mathbench_tasks.grading.invalid import has_invalid
from mathbench_tasks.items import Grade, Problem, Status
from mathbench_tasks.runs.marks import draw_place
from mathbench_tasks.runs.run import Run, TaskRun

_LEADERS_TRIED = 3


@dataclass(frozen=True)
class ReviewItem:
    run: Run
    task: TaskRun
    problem: Problem
    sample: int
    grade: Grade | None
    """None in a task that is not graded."""


def review_items(run: Run, task: TaskRun) -> Iterator[ReviewItem]:
    grades = {item.problem.id: item.grades for item in task.scored}
    for problem, sample in task.record.each_sample(task.problems):
        yield ReviewItem(run, task, problem, sample, grades[problem.id][sample] if problem.id in grades else None)


def spot_check(items: Sequence[ReviewItem], size: int, seed: int) -> list[ReviewItem]:
    """In the order of the draw, so that a sheet marked from the top down to any row is a random sample too."""
    return sorted(items, key=lambda item: draw_place(seed, item.task.name, item.problem.id, item.sample))[:size]


def needing_a_person(items: Sequence[ReviewItem]) -> list[tuple[ReviewItem, str]]:
    """Each with the reason: the suspect golds first, most suspect at the top."""
    suspects = _suspect_golds(items)
    listed = {id(item) for item, _ in suspects}
    return suspects + [(item, why) for item in items if id(item) not in listed and (why := _doubt(item.grade))]


def _doubt(grade: Grade | None) -> str | None:
    if grade is None:
        return "not graded"
    if grade.marked_by:
        return None
    if has_invalid(grade):
        return "invalid judgment"
    if grade.disputed:
        return "disputed judgment"
    return "undecided answer" if grade.status is Status.UNDECIDED else None


def _suspect_golds(items: Sequence[ReviewItem]) -> list[tuple[ReviewItem, str]]:
    by_problem = defaultdict(list)
    for item in items:
        if item.grade:
            by_problem[item.task.name, item.problem.id, item.problem.gold].append(item)
    ranked = []
    for samples in by_problem.values():
        if len(rivals := _largest_rival(samples)) > max(1, len(samples) / 2):
            why = f"suspect gold: {len(rivals)} of {len(samples)} samples agree on this other answer"
            # Laplace's estimate of the share, by which 15 of 16 outranks 2 of 2.
            ranked.append(((len(rivals) + 1) / (len(samples) + 2), rivals[0], why))
    return [(item, why) for _, item, why in sorted(ranked, key=lambda entry: -entry[0])]


def _largest_rival(samples: Sequence[ReviewItem]) -> list[ReviewItem]:
    """The most samples that agree on an answer which earned nothing, and which no person has ruled on."""
    wrong = [
        (item, grade.extracted)
        for item in samples
        if (grade := item.grade) and grade.extracted and not grade.score and not grade.marked_by
    ]
    if 2 * len(wrong) <= len(samples):
        return []
    counts = Counter(answer for _, answer in wrong)
    for leader, _ in counts.most_common(_LEADERS_TRIED):
        alike = {answer for answer in counts if answer == leader or same_answer(leader, answer)}
        if 2 * sum(counts[answer] for answer in alike) > len(samples):
            return [item for item, answer in wrong if answer in alike]
    return []
