"""Asking any of the harness's models, by its public interface."""

import inspect
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from lm_eval.api.instance import Instance

from mathbench_tasks.config.task_plan import TaskPlan
from mathbench_tasks.data.figures import picture
from mathbench_tasks.errors import OptionError, some
from mathbench_tasks.files import digest
from mathbench_tasks.harness.caller import Caller
from mathbench_tasks.items import Problem
from mathbench_tasks.responses.draws import Draw, Question

_OPEN_REASONING = re.compile(r"<think>\s*\Z")
_LEAST_ROOM = 16


class Solver:
    text_chunk: int | None = 512
    """Draws in one call to the model: at most so many are lost to a kill. None if it reports each as it ends."""
    image_chunk = 64

    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self.lm = caller.lm
        self._seed = secrets.randbits(31) if caller.seed is None else caller.seed

    # Before anything is generated

    @property
    def reasoning_end(self) -> str | None:
        end = getattr(self.lm, "think_end_token", None)
        return end if isinstance(end, str) and end else None

    def opens_reasoning(self, context: Any) -> bool | None:
        """Whether the prompt ends inside the reasoning, or None if that cannot be seen from here."""
        if not isinstance(context, str) or self.reasoning_end not in (None, "</think>"):
            return None
        return _OPEN_REASONING.search(context[-100:]) is not None

    def check(self, plan: TaskPlan, kwargs: Mapping[str, Any]) -> list[str]:
        """Refuse what would give a wrong score. Returns notes that belong beside the score."""
        notes = self._check_images(plan)
        if not self.caller.chat_template:
            notes.append("No chat template was applied. An instruct model needs --apply_chat_template.")
        if plan.samples > 1 and not kwargs["do_sample"]:
            notes.append(f"Decoding is greedy, so the {plan.samples} samples of a problem are copies, not draws.")
        if kwargs.get("until"):
            notes.append(f"Generation stops at {kwargs['until']!r}, which can cut a solution short.")
        return notes

    def image_limit(self) -> int | None:
        """How many images a request may hold. None for any number."""
        return getattr(self.lm, "max_images", None) if getattr(self.lm, "MULTIMODAL", False) else 0

    def _check_images(self, plan: TaskPlan) -> list[str]:
        limit = self.image_limit()
        affected = [problem.id for problem in plan.problems if limit is not None and len(problem.figures) > limit]
        if not affected:
            return []
        takes = f"takes at most {limit} (max_images)" if limit else "takes no images"
        fault = f"{len(affected)} of {len(plan.problems)} problems have more images than the model, which {takes}"
        if plan.suite.options.drop_images:
            return [f"{fault}; it was asked without the rest."]
        raise OptionError(
            f"{plan.task}: {fault}: {some(affected)}. Use --model hf-multimodal, vllm-vlm or a chat API with "
            "max_images=9, or run --tasks olympiadbench_text, or set the option drop_images to score it flagged."
        )

    def question(self, task: str, position: int, problem: Problem, context: Any, kwargs: Mapping[str, Any]) -> Question:
        """Fit the budget to the context. Left alone, the harness would cut the prompt instead."""
        asked = budget = kwargs["max_gen_toks"]
        if (length := self.prompt_tokens(context, problem)) is not None:
            room = self.lm.max_length - length
            if room < min(asked, _LEAST_ROOM):
                raise OptionError(
                    f"{task}: the prompt of {problem.id} takes {length} of the model's {self.lm.max_length} tokens of "
                    "context, which leaves no room to answer. Raise max_length (max_model_len on vLLM)."
                )
            budget = min(asked, room)
        return Question(task, position, problem, context, {**kwargs, "max_gen_toks": budget}, asked)

    def prompt_tokens(self, context: Any, problem: Problem) -> int | None:
        """None if the model's context is not ours to manage."""
        limited = hasattr(self.lm, "tok_encode") and isinstance(getattr(self.lm, "max_length", None), int)
        return len(self.lm.tok_encode(context)) if limited and isinstance(context, str) else None

    # Generating

    def chunk_size(self, images: bool) -> int | None:
        return self.image_chunk if images else self.text_chunk

    def ask(self, draws: Sequence[Draw], contexts: Sequence[Any]) -> list[str]:
        """One call to the model. Either all of the draws have images or none has."""
        instances = []
        for draw, context, kwargs in zip(draws, contexts, self.kwargs(draws), strict=True):
            question = draw.question
            arguments = (context, kwargs, *self.attachments(question.problem))
            metadata = (question.task, question.position, 1)
            instances.append(Instance("generate_until", question.problem.to_json(), arguments, draw.sample, metadata))
        quiet = {"disable_tqdm": True} if "disable_tqdm" in inspect.signature(self.lm.generate_until).parameters else {}
        return list(self.lm.generate_until(instances, **quiet))

    def context(self, question: Question) -> Any:
        """A new object for each draw: the model hands it back with the reply, and samples differ in nothing else."""
        context = question.context
        return context._replace() if hasattr(context, "_replace") else context[:1] + context[1:]

    def attachments(self, problem: Problem) -> tuple[Any, ...]:
        return ({"visual": [picture(figure) for figure in problem.figures]},) if problem.figures else ()

    def kwargs(self, draws: Sequence[Draw]) -> list[dict[str, Any]]:
        """Each draw's own. One seed for all would make a problem's samples identical."""
        own: list[dict[str, Any]] = [dict(draw.question.kwargs, until=_stops(draw)) for draw in draws]
        for draw, kwargs in zip(draws, own, strict=True):
            if kwargs.get("seed") is not None:
                kwargs["seed"] += draw.sample
        return own

    def seed_for(self, draws: Sequence[Draw]) -> int:
        """A stream of its own for these draws, so that no shard, rank or resumed run repeats another's."""
        given = draws[0].question.kwargs.get("seed")
        return int(digest([self._seed, given, [draw.name for draw in draws]])[:15], 16)

    @contextmanager
    def borrowed(self, listener: Any) -> Iterator[None]:
        """Hear of each reply as it ends, and keep its reasoning, without which a cut-off reply looks finished."""
        changes = {"cache_hook": listener, "think_end_token": None}
        before = {name: getattr(self.lm, name) for name in changes if hasattr(self.lm, name)}
        try:
            for name in before:
                setattr(self.lm, name, changes[name])
            yield
        finally:
            for name, value in before.items():
                setattr(self.lm, name, value)


def _stops(draw: Draw) -> list[str]:
    until = draw.question.kwargs.get("until") or []
    return [until] if isinstance(until, str) else list(until)


def with_common_budget(kwargs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """For a model that batches only requests with equal settings."""
    budget = min(own["max_gen_toks"] for own in kwargs)
    return [own | {"max_gen_toks": budget} for own in kwargs]
