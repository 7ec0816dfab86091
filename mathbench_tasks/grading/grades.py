"""Grading saved responses: answers are checked first, then all tasks' judge calls go out together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from tqdm import tqdm

from mathbench_judges import (
    Case,
    Finish,
    Judgment,
    Prompt,
    Ruling,
    pending,
)
from mathbench_tasks.grading.final_texts import Blank, FinalTexts, require_some_text
from mathbench_tasks.grading.judging import ask_judges, check_judges, cost_cap, require_judges
from mathbench_tasks.grading.summary import summarise, summarise_pools
from mathbench_tasks.items import Grade, Problem, Route, Scored, Vote
from mathbench_tasks.responses.placed import PlacedTask, folders_of
from mathbench_tasks.runs.folder import RunFolder
from mathbench_tasks.suites.common.suite import Suite


@dataclass
class _Sample:
    problem: Problem
    grade: Grade
    case: Case | None = None


def grade(tasks: Sequence[PlacedTask], *, judges_checked: bool = False) -> list[RunFolder]:
    """Write each task's grades and summary into its folder, or raise and say why there is no score."""
    for folder in (folders := folders_of(tasks)):
        _grade_folder(folder, [task for task in tasks if task.folder == folder], judges_checked)
    return folders


def _grade_folder(folder: RunFolder, tasks: Sequence[PlacedTask], judges_checked: bool) -> None:
    suites = [task.suite for task in tasks]
    require_judges(suites)
    all_texts = [FinalTexts(task) for task in tasks]
    require_some_text(all_texts)
    all_samples = [_read(texts) for texts in all_texts]
    cases = [sample.case for samples in all_samples for sample in samples if sample.case]
    if not judges_checked and pending(cases, folder.verdicts):
        check_judges(suites, ping=True)
        for task in tasks:  # so that a bare `mathbench grade RUN` can finish with these judges
            folder.register(task.name, task.record, task.problems)
    rulings = iter(ask_judges(cases, folder.verdicts, cost_cap(suites), folder.path))
    for task, texts, samples in zip(tasks, all_texts, all_samples, strict=True):
        for sample in samples:
            if sample.case:
                sample.grade = _settle(task.suite, sample, next(rulings))
        by_problem = groupby(samples, key=lambda sample: sample.problem)
        scored = [Scored(problem, tuple(sample.grade for sample in group)) for problem, group in by_problem]
        folder.publish(task.name, task.record, scored, summarise(task.suite, scored, texts.opened, texts.notes))
    folder.publish_pools(partial(summarise_pools, folder))


def _read(texts: FinalTexts) -> list[_Sample]:
    """Each response's grade as far as it can be told without judges."""
    suite = texts.task.suite
    samples: dict[tuple[str, int], _Sample] = {}
    written = []
    for problem, number in texts.task.samples():
        if isinstance(final := texts.final(problem, number), Blank):
            samples[problem.id, number] = _Sample(problem, suite.blank(final.status, final.reason))
        else:
            written.append((problem, number))

    def prompt(problem: Problem, number: int) -> Prompt:
        return suite.judge_prompt(problem, str(texts.final(problem, number)))

    readings = suite.read((problem, str(texts.final(problem, number))) for problem, number in written)
    progress = tqdm(readings, f"Checking {suite.task}", len(written), unit="reply", delay=2)
    for (problem, number), reading in zip(written, progress, strict=True):
        sample = samples[problem.id, number] = _Sample(problem, reading.grade)
        if reading.parse and suite.panel:
            name = f"{suite.task} {problem.id}, sample {number + 1}"
            sample.case = Case(suite.panel, partial(prompt, problem, number), reading.parse, name)
    return [samples[problem.id, number] for problem, number in texts.task.samples()]


def _settle(suite: Suite, sample: _Sample, ruling: Ruling) -> Grade:
    votes = tuple(_vote(suite, judgment) for judgment in ruling.judgments)
    tally = ", ".join(f"{verdict} × {count}" for verdict, count in Counter(vote.verdict for vote in votes).items())
    reason = "; ".join(filter(None, [sample.grade.reason, f"judged {tally}"]))
    judged = replace(sample.grade, reason=reason, route=Route.JUDGE, panel=ruling.value, votes=votes)
    return suite.settle(sample.problem, judged, ruling.value)


def _vote(suite: Suite, judgment: Judgment) -> Vote:
    if judgment.value is not None:
        verdict = suite.name_verdict(judgment.value)
    else:
        verdict = f"invalid ({'unreadable' if judgment.finish is Finish.STOP else judgment.finish.replace('_', ' ')})"
    return Vote(
        judge=judgment.judge,
        repeat=judgment.repeat,
        value=judgment.value,
        verdict=verdict,
        key=judgment.key,
        model_version=judgment.model_version,
        input_tokens=judgment.input_tokens,
        output_tokens=judgment.output_tokens,
        cost=judgment.cost,
    )
