"""What is still to be asked of the model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from mathbench_tasks.items import IMAGE_MARKER, Problem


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


def with_images_up_to(problem: Problem, limit: int | None) -> Problem:
    """The problem as `drop_images` shows it to a model that takes only so many images."""
    if limit is None or len(problem.figures) <= limit:
        return problem
    *kept, rest = problem.prompt.split(IMAGE_MARKER, limit)
    prompt = IMAGE_MARKER.join([*kept, rest.replace(IMAGE_MARKER, "[figure not shown]")])
    return replace(problem, prompt=prompt, figures=problem.figures[:limit])
