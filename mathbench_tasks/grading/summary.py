"""From grades to the run's summary: every metric, overall and broken down, and each judge's own account."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean, stdev
from typing import Any

from mathbench_judges import Judgment, Panel, aggregate, total_cost
from mathbench_tasks.config.catalog import recorded_suite
from mathbench_tasks.config.task_plan import prompt_record
from mathbench_tasks.items import Scored, Vote
from mathbench_tasks.runs.folder import RunFolder
from mathbench_tasks.runs.records import Breakdowns, Grading, JudgeSummary, PoolSummary, Scores, TaskSummary, Usage
from mathbench_tasks.suites.common.measures import Shares, mean_score
from mathbench_tasks.suites.common.suite import Suite

UNREADABLE = "unreadable"


def scores(suite: type[Suite], shares: Sequence[Shares]) -> Scores:
    """The metrics that every problem has a share in. One with nothing to count is absent, never 0."""
    metrics, stderr = {}, {}
    for name in shares[0]:
        if all(name in share for share in shares):
            metric, column = suite.metric(name), [share[name] for share in shares]
            if (value := metric.value(column)) is not None:
                metrics[name] = value
            if (error := metric.stderr(column)) is not None:
                stderr[name] = error
    return Scores(problems=len(shares), metrics=metrics, stderr=stderr)


def places_by_tag(scored: Sequence[Scored]) -> dict[str, dict[str, list[int]]]:
    """Where in `scored` the problems are: by tag, then by the tag's value, in sorted order."""
    groups: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, item in enumerate(scored):
        for tag, value in item.problem.tags.items():
            groups[tag][value].append(place)
    return {tag: dict(sorted(values.items())) for tag, values in groups.items()}


def _overall(suite: type[Suite], scored: Sequence[Scored]) -> dict[str, Any]:
    shares = [suite.measure(item.problem, item.grades) for item in scored]
    breakdowns: Breakdowns = {
        tag: {value: scores(suite, [shares[place] for place in places]) for value, places in values.items()}
        for tag, values in places_by_tag(scored).items()
    }
    return {**dict(scores(suite, shares)), "breakdowns": breakdowns}


def summarise(suite: Suite, scored: Sequence[Scored], open_reasoning: bool, notes: Sequence[str]) -> TaskSummary:
    overall = _overall(type(suite), scored)
    panel = suite.panel
    repeats = zip(*(item.grades for item in scored), strict=False)  # as many as every problem has
    by_sample = [mean_score(grades) for grades in repeats]
    cells = (suite.confusion_cell(item.problem, grade) for item in scored for grade in item.grades)
    return TaskSummary(
        **overall,
        by_sample=by_sample,
        spread=stdev(by_sample) if len(by_sample) > 1 else None,
        headline=[name for name in suite.headline if name in overall["metrics"]],
        grading=_grading(suite, open_reasoning),
        judges={config.label: _judge_summary(suite, panel, config.label, scored) for config in panel.judges}
        if panel
        else {},
        confusion=confusion_of(cells) if suite.tests_a_grader else None,
        notes=[*notes, *_unseen_figures(panel, scored)],
    )


def summarise_pools(folder: RunFolder) -> dict[str, PoolSummary]:
    records = folder.manifest().tasks
    members: dict[type[Suite], list[str]] = defaultdict(list)
    for task in sorted(folder.summary().tasks):
        members[recorded_suite(task, records[task])].append(task)
    return {
        suite.pool: PoolSummary(
            tasks=tasks, **_overall(suite, [item for task in tasks for item in folder.scored(task)])
        )
        for suite, tasks in members.items()
        if suite.pool
    }


def _grading(suite: Suite, open_reasoning: bool) -> Grading:
    grading = Grading(version=suite.version, settings=suite.settings(), open_reasoning=open_reasoning)
    if not (panel := suite.panel) or not suite.judge_role:
        return grading
    judged = {
        "judges": {config.label: config.identity(panel.judgments) for config in panel.judges},
        "judgments": panel.judgments,
        "aggregate": panel.aggregate.value,
        "early_stop": panel.early_stop,
        "prompt": prompt_record(suite, suite.judge_role),
    }
    return grading.model_copy(update=judged)


def usage_of(replies: Iterable[Vote | Judgment]) -> Usage:
    """A reply that several identical responses share was paid for once."""
    paid = {reply.key: reply for reply in replies}.values()
    return Usage(
        calls=len(paid),
        input_tokens=sum(reply.input_tokens for reply in paid),
        output_tokens=sum(reply.output_tokens for reply in paid),
        cost=total_cost([reply.cost for reply in paid]),
        model_versions=sorted({reply.model_version for reply in paid if reply.model_version}),
    )


def _judge_summary(suite: Suite, panel: Panel, label: str, scored: Sequence[Scored]) -> JudgeSummary:
    def alone(item: Scored) -> Shares:
        grades = []
        for grade in item.grades:
            if own := tuple(vote for vote in grade.votes if vote.judge == label):
                value = aggregate([vote.value for vote in own], panel.aggregate)
                grade = suite.settle(item.problem, replace(grade, votes=own, panel=value), value)
            grades.append(grade)
        return suite.measure(item.problem, grades)

    votes = [vote for item in scored for grade in item.grades for vote in grade.votes if vote.judge == label]
    unseen = panel.early_stop and len(panel.judges) > 1
    metrics = {} if unseen else scores(type(suite), [alone(item) for item in scored]).metrics
    return JudgeSummary(
        metrics={name: metrics[name] for name in suite.headline if name in metrics},
        valid_rate=fmean(vote.value is not None for vote in votes) if votes else None,
        usage=usage_of(votes),
    )


def confusion_of(cells: Iterable[tuple[str, str | None]]) -> dict[str, dict[str, int]]:
    """Counts by true class, then by predicted class."""
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    for truth, predicted in cells:
        rows[truth][predicted or UNREADABLE] += 1
    return {truth: dict(row) for truth, row in rows.items()}


def _unseen_figures(panel: Panel | None, scored: Sequence[Scored]) -> list[str]:
    blind = [config.label for config in panel.judges if not config.images] if panel else []
    judged = (item.problem for item in scored if any(grade.votes for grade in item.grades))
    count = sum(bool(problem.figures or problem.reference_figures) for problem in judged)
    return [f"{', '.join(blind)} judged {count} problems without their figures."] if blind and count else []
