"""Grading saved responses: answers are checked first, then all tasks' judge calls go out together."""

import logging
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path

from tqdm import tqdm

from mathbench_judges import (
    Case,
    Finish,
    IncompleteError,
    JudgeError,
    Judgment,
    Panel,
    Prompt,
    Ruling,
    judge,
    pending,
    preflight,
)
from mathbench_tasks.config.task_plan import Entry
from mathbench_tasks.errors import NoScoreError, OptionError
from mathbench_tasks.grading.final_texts import Blank, FinalTexts, require_some_text
from mathbench_tasks.grading.summary import summarise, summarise_pools
from mathbench_tasks.items import Grade, Problem, Route, Scored, Vote
from mathbench_tasks.runs.folder import RunFolder
from mathbench_tasks.suites.common.suite import Judging, Suite

log = logging.getLogger(__name__)


@dataclass
class _Sample:
    problem: Problem
    grade: Grade
    case: Case | None = None


def check_judges(suites: Sequence[Suite], *, ping: bool) -> list[str]:
    """Refuse a judge that is needed but missing, keyless or, with `ping`, unreachable. Returns warnings."""
    _require_judges(suites)
    return check_panels([suite.panel for suite in suites if suite.panel], ping=ping, max_cost=cost_cap(suites))


def check_panels(panels: Sequence[Panel], *, ping: bool, max_cost: float | None) -> list[str]:
    try:
        found = preflight([config for panel in panels for config in panel.judges], ping=ping, max_cost=max_cost)
    except JudgeError as error:
        raise OptionError(str(error)) from None
    warnings = list(dict.fromkeys([*found, *(problem for panel in panels for problem in panel.problems())]))
    for warning in warnings:
        log.warning(warning)
    return warnings


def _require_judges(suites: Iterable[Suite]) -> None:
    for suite in suites:
        if suite.judging is Judging.REQUIRED and not suite.panel:
            raise OptionError(
                f"{suite.task} needs a judge. Set metadata.mathbench.judges, such as [{{provider: gemini, model: "
                "NAME}], or generate with --predict_only and run `mathbench grade RUN --config FILE` later."
            )
        if suite.panel and suite.judge_role:
            suite.template(suite.judge_role)


def cost_cap(suites: Iterable[Suite]) -> float | None:
    return min((suite.options.max_cost for suite in suites if suite.options.max_cost is not None), default=None)


def grade(folder: RunFolder, entries: Sequence[Entry], *, judges_checked: bool = False) -> None:
    """Write each task's grades and summary into the folder, or raise and say why there is no score."""
    suites = [entry.suite for entry in entries]
    _require_judges(suites)
    tasks = [FinalTexts(folder, entry) for entry in entries]
    require_some_text(tasks)
    samples = [_read(replies) for replies in tasks]
    cases = [sample.case for task in samples for sample in task if sample.case]
    if not judges_checked and pending(cases, folder.verdicts):
        check_judges(suites, ping=True)
        for entry in entries:  # so that a bare `mathbench grade RUN` can finish with these judges
            folder.register(entry.task, entry.record, entry.problems)
    rulings = iter(ask_judges(cases, folder.verdicts, cost_cap(suites), folder.path))
    for replies, task in zip(tasks, samples, strict=True):
        suite = replies.entry.suite
        for sample in task:
            if sample.case:
                sample.grade = _settle(suite, sample, next(rulings))
        by_problem = groupby(task, key=lambda sample: sample.problem)
        scored = [Scored(problem, tuple(sample.grade for sample in group)) for problem, group in by_problem]
        folder.publish(
            suite.task, replies.entry.record, scored, summarise(suite, scored, replies.opened, replies.notes)
        )
    folder.publish_pools(partial(summarise_pools, folder))


def ask_judges(cases: Sequence[Case], verdicts: Path, max_cost: float | None, run_dir: Path) -> list[Ruling]:
    """A ruling for each case, or an error that ends with the command that finishes the run."""
    try:
        return judge(cases, verdicts, max_cost=max_cost) if cases else []
    except JudgeError as error:
        command = f"mathbench grade {shlex.quote(str(run_dir))}"
        if isinstance(error, IncompleteError) and error.over_budget:
            command += " --max-cost none"
        raise NoScoreError(
            f"{error}\nThe run is incomplete and has no score. Nothing is lost; finish it with:\n  {command}"
        ) from None


def _read(replies: FinalTexts) -> list[_Sample]:
    """Each response's grade as far as it can be told without judges."""
    suite = replies.entry.suite
    samples: dict[tuple[str, int], _Sample] = {}
    written = []
    for problem, number in replies:
        if isinstance(final := replies.final(problem, number), Blank):
            samples[problem.id, number] = _Sample(problem, suite.blank(final.status, final.reason))
        else:
            written.append((problem, number))

    def prompt(problem: Problem, number: int) -> Prompt:
        return suite.judge_prompt(problem, str(replies.final(problem, number)))

    readings = suite.read((problem, str(replies.final(problem, number))) for problem, number in written)
    progress = tqdm(readings, f"Checking {suite.task}", len(written), unit="reply", delay=2)
    for (problem, number), reading in zip(written, progress, strict=True):
        sample = samples[problem.id, number] = _Sample(problem, reading.grade)
        if reading.parse and suite.panel:
            name = f"{suite.task} {problem.id}, sample {number + 1}"
            sample.case = Case(suite.panel, partial(prompt, problem, number), reading.parse, name)
    return [samples[problem.id, number] for problem, number in replies]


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
