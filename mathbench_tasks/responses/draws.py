"""What is still to be asked of the model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mathbench_tasks.items import Problem


@dataclass(frozen=True)
class Question:
    """A problem as this model is asked it."""

    task: str
    position: int
    problem: Problem
    context: Any
    kwargs: Mapping[str, Any]
    """With a `max_gen_toks` that fits beside the prompt."""
    asked_budget: int


@dataclass(frozen=True)
class Draw:
    question: Question
    sample: int

    @property
    def name(self) -> tuple[str, str, int]:
        return self.question.task, self.question.problem.id, self.sample
