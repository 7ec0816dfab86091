"""One task's share of a run: its suite, and the problems that the options and the harness's flags keep."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, Self

from mathbench_tasks.errors import OptionError
from mathbench_tasks.items import DataRecord, Problem
from mathbench_tasks.runs.records import GenerationSettings, PromptRecord, TaskRecord
from mathbench_tasks.suites.common.roles import Role
from mathbench_tasks.suites.common.suite import Suite


@dataclass(frozen=True)
class TaskPlan:
    suite: Suite
    problems: Sequence[Problem]
    data: DataRecord
    known_ids: frozenset[str]
    """Of every row of the data, kept or not."""

    @classmethod
    def load(cls, suite: Suite) -> Self:
        problems, data = suite.load()
        kept = suite.select(problems)
        if not kept:
            raise OptionError(f"{suite.task}: the options {suite.settings()} leave no problem of {data.origin}.")
        return cls(suite, kept, data, frozenset(problem.id for problem in problems))

    @property
    def task(self) -> str:
        return self.suite.task

    @property
    def samples(self) -> int:
        return self.suite.options.samples or self.suite.default_samples

    def positions(self, limit: float | None, indices: Sequence[int] | None) -> Sequence[int]:
        """What the harness's `--limit` or `--samples` picks."""
        total = len(self.problems)
        if indices:
            if len(set(indices)) < len(indices) or not all(0 <= index < total for index in indices):
                raise OptionError(f"--samples for {self.task} must be distinct numbers from 0 to {total - 1}.")
            return indices
        return range(total)[: (ceil(total * limit) if limit < 1 else int(limit)) if limit else None]

    def narrowed(self, limit: float | None, indices: Sequence[int] | None) -> Self:
        return replace(self, problems=[self.problems[position] for position in self.positions(limit, indices)])

    def record(self, generation: GenerationSettings, **more: Any) -> TaskRecord:
        suite = self.suite
        fields = {
            "suite": f"{type(suite).__module__}.{type(suite).__qualname__}",
            "subset": suite.subset,
            "generation": generation,
            "prompt": prompt_record(suite, suite.solver_role),
            "data": self.data,
            "problems": len(self.problems),
            "samples": self.samples,
            "options": suite.options.given(),
        }
        return TaskRecord.model_validate(fields | more)

    def inherit(self, source: TaskRecord, **more: Any) -> TaskRecord:
        """This plan's record, for responses that were generated under `source`."""
        inherited = source.model_dump(include={"open_reasoning", "reasoning_end", "notes", "usage"})
        return self.record(source.generation, **inherited, **more)


def prompt_record(suite: Suite, role: Role) -> PromptRecord:
    template = suite.template(role)
    return PromptRecord(role=role.name, origin=template.origin, sha256=template.sha256)
