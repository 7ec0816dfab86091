"""How much of a config's run is still to be generated, found without loading the model."""

from mathbench_tasks.config.task_plan import TaskPlan
from mathbench_tasks.items import Problem
from mathbench_tasks.runs.folder import RunFolder
from mathbench_tasks.runs.records import GenerationSettings, TaskRecord


def saved_record(plan: TaskPlan, generation: GenerationSettings) -> TaskRecord | None:
    """What the plan's `run_dir` holds of its task. A folder with another model's run is an error."""
    run_dir = plan.suite.options.run_dir
    if not run_dir:
        return None
    record = RunFolder(run_dir).manifest().tasks.get(plan.task)
    # Only a loaded model shows how many images it takes.
    limit = record.generation.image_limit if record else None
    RunFolder(run_dir).require_same(plan.task, generation.model_copy(update={"image_limit": limit}))
    return record


def missing_samples(plan: TaskPlan, generation: GenerationSettings) -> list[Problem]:
    """A problem for each sample that is not saved."""
    record, run_dir = saved_record(plan, generation), plan.suite.options.run_dir
    wanted = [(problem, sample) for problem in plan.problems for sample in range(plan.samples)]
    if record and run_dir:
        saved = RunFolder(run_dir).responses(plan.task, record.generation)
        wanted = [(problem, sample) for problem, sample in wanted if not saved.has(problem, sample)]
    return [problem for problem, _ in wanted]
