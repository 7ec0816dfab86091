"""A task in its run folder, and which of its responses the folder still lacks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mathbench_tasks.config.task_plan import TaskPlan
from mathbench_tasks.errors import RunError
from mathbench_tasks.items import Problem
from mathbench_tasks.runs.folder import RunFolder
from mathbench_tasks.runs.records import GenerationSettings, TaskRecord
from mathbench_tasks.runs.responses import Response, ResponseStore
from mathbench_tasks.suites.common.suite import Suite

Answered = tuple[Problem, int, Response]


@dataclass(frozen=True)
class PlacedTask:
    """A task with its place in a run folder: all that generating and grading need."""

    folder: RunFolder
    suite: Suite
    record: TaskRecord
    problems: Sequence[Problem]
    replayed: Callable[[], Iterator[Answered]] | None = None
    """Reads the responses, if they come from a file or another run and not from a model."""
    replayed_verdicts: Path | None = None

    @property
    def name(self) -> str:
        return self.suite.task

    def samples(self) -> Iterator[tuple[Problem, int]]:
        return ((problem, sample) for problem in self.problems for sample in range(self.record.samples_of(problem.id)))

    def saved(self) -> ResponseStore:
        """Reads every saved line. A folder that holds another model's run is an error."""
        self.folder.require_same(self.name, self.record.generation)
        return self.folder.responses(self.name, self.record.generation)

    def missing(self, saved: ResponseStore) -> list[tuple[Problem, int]]:
        return [(problem, sample) for problem, sample in self.samples() if not saved.has(problem, sample)]

    def register(self) -> None:
        """Enter the task in its folder, with any replayed responses. The folder must not hold different ones."""
        if not self.replayed:
            self.folder.register(self.name, self.record, self.problems)
            return
        saved = self.saved()
        for problem, sample, response in self.replayed() if len(saved) else ():
            if saved.has(problem, sample) and saved.get(problem.id, sample) != response:
                raise RunError(f"{self.folder.path} already holds other responses to {problem.id}. Use a new run_dir.")
        self.folder.register(self.name, self.record, self.problems)
        saved.add_all(answered for answered in self.replayed() if not saved.has(*answered[:2]))
        if self.replayed_verdicts:
            self.folder.adopt_verdicts(self.replayed_verdicts)


def folders_of(tasks: Iterable[PlacedTask]) -> list[RunFolder]:
    return list(dict.fromkeys(task.folder for task in tasks))


def already_placed(plan: TaskPlan, generation: GenerationSettings) -> PlacedTask | None:
    """The task as its `run_dir` holds it, found without loading the model. Another model's run there is an error."""
    if not (run_dir := plan.suite.options.run_dir):
        return None
    folder = RunFolder(run_dir)
    record = folder.manifest().tasks.get(plan.task)
    # Only a loaded model shows how many images it takes.
    limit = record.generation.image_limit if record else None
    folder.require_same(plan.task, generation.model_copy(update={"image_limit": limit}))
    return PlacedTask(folder, plan.suite, plan.inherit(record), plan.problems) if record else None


def missing_samples(plan: TaskPlan, generation: GenerationSettings) -> list[Problem]:
    """A problem for each sample that is not saved."""
    if task := already_placed(plan, generation):
        return [problem for problem, _ in task.missing(task.saved())]
    return [problem for problem in plan.problems for _ in range(plan.samples)]
