"""Running GradingBench or VerifierBench with each configured judge as the model under test.

Each judge gets a run folder of its own under `graders/`, and is asked by the code that asks it when it judges.
"""

import re
from collections.abc import Sequence
from functools import partial

from mathbench_judges import Case, Finish, JudgeConfig, Panel, Prompt, ReplyStore, pending
from mathbench_tasks.config.run_config import RunConfig
from mathbench_tasks.config.task_plan import Entry, TaskPlan
from mathbench_tasks.files import digest
from mathbench_tasks.grading.grades import ask_judges, check_panels, cost_cap, grade
from mathbench_tasks.grading.summary import usage_of
from mathbench_tasks.options import Options
from mathbench_tasks.runs.folder import RunFolder
from mathbench_tasks.runs.records import JUDGE, GenerationSettings, Model
from mathbench_tasks.runs.responses import Response
from mathbench_tasks.suites.common.suite import Suite

GRADERS = "graders"
Enrolled = tuple[RunFolder, Entry]


def can_enrol(suites: Sequence[Suite]) -> bool:
    return bool(suites) and all(suite.tests_a_grader and suite.options.judges for suite in suites)


def runs_judges_as_graders(config: RunConfig) -> bool:
    """Whether the config has neither a model nor responses to grade, and its judges can take that place."""
    suites = config.suites()
    return can_enrol(suites) and not config.names_a_model and not any(suite.options.responses for suite in suites)


def repeats_of(options: Options) -> int:
    return options.samples or options.judgments or 1


def enrol(root: RunFolder, plan: TaskPlan) -> list[Enrolled]:
    """One entry for each judge. None has judges of its own: a grader must not mark its own replies."""
    options = plan.suite.options
    repeats = repeats_of(options)
    given = options.given() | {"judges": [], "samples": repeats}
    suite = type(plan.suite)(plan.task, Options.parse(given), plan.suite.subset)
    enrolled = []
    for judge in options.judges:
        model = Model(name=judge.label, kind=JUDGE, args=judge.identity(repeats))
        record = plan.record(
            GenerationSettings(model=model), samples=repeats, options=given, judge=judge.public(), open_reasoning=False
        )
        # Other settings or another prompt make another grader, and the old one's run is kept.
        variant = digest([model.args, record.prompt.sha256, suite.settings().get("references")])[:8]
        name = f"{re.sub(r'[^A-Za-z0-9._-]+', '_', judge.label)}-{variant}"
        enrolled.append((RunFolder(root.path / GRADERS / name), Entry(suite, record, plan.problems)))
    return enrolled


def run_graders(root: RunFolder, enrolled: Sequence[Enrolled]) -> None:
    panels = [Panel((JudgeConfig.model_validate(entry.record.judge),), entry.record.samples) for _, entry in enrolled]
    cases = [
        Case(panel, partial(Prompt, problem.prompt), _unparsed, f"{entry.task} {problem.id}")
        for panel, (_, entry) in zip(panels, enrolled, strict=True)
        for problem in entry.problems
    ]
    max_cost = cost_cap(entry.suite for _, entry in enrolled)
    if pending(cases, root.verdicts):
        check_panels(panels, ping=True, max_cost=max_cost)
    for folder, entry in enrolled:
        folder.register(entry.task, entry.record, entry.problems)
    rulings = iter(ask_judges(cases, root.verdicts, max_cost, root.path))
    replies = ReplyStore(root.verdicts)
    for folder, entry in enrolled:
        answered = [(problem, judgment) for problem in entry.problems for judgment in next(rulings).judgments]
        saved = folder.responses(entry.task, entry.record.generation)
        saved.add_all(
            (problem, reply.repeat, Response(replies.text(reply.key), reply.finish not in (Finish.STOP, Finish.EMPTY)))
            for problem, reply in answered
            if not saved.has(problem, reply.repeat)
        )
        record = entry.record.model_copy(update={"usage": usage_of(reply for _, reply in answered)})
        grade(folder, [Entry(entry.suite, record, entry.problems)])


def _unparsed(reply: str) -> float:
    """The suite reads the replies afterwards, as it reads any model's."""
    return 0.0
