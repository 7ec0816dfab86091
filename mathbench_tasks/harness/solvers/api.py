"""Models behind a server."""

import base64
import json
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from lm_eval.utils import warning_once

from mathbench_tasks.config.task_plan import TaskPlan
from mathbench_tasks.data.figures import encoded
from mathbench_tasks.errors import OptionError
from mathbench_tasks.harness.solvers.base import Solver, with_common_budget
from mathbench_tasks.items import IMAGE_MARKER, Figure, Problem
from mathbench_tasks.responses.draws import Draw, Question

log = logging.getLogger(__name__)

_SLOW_TOKENS_A_SECOND = 30
_FORCED_TEMPERATURE_NAMES = ("o1", "o3", "o4", "5")


class ApiSolver(Solver):
    text_chunk = None

    def image_limit(self) -> int | None:
        return 0

    def check(self, plan: TaskPlan, kwargs: Mapping[str, Any]) -> list[str]:
        budget = kwargs["max_gen_toks"]
        if (needed := budget // _SLOW_TOKENS_A_SECOND) > self.lm.timeout:
            advice = f"Add timeout={needed} to --model_args."
            warning_once(log, f"A reply of {budget} tokens may outlast the timeout of {self.lm.timeout} s. {advice}")
        return super().check(plan, kwargs)

    def prompt_tokens(self, context: Any, problem: Problem) -> int | None:
        """The harness cuts only the prompts that it tokenises. Otherwise the server refuses what does not fit."""
        if not self.lm.tokenized_requests or not isinstance(context, str):
            return None
        return len(self.lm.tok_encode([context])[0])

    def kwargs(self, draws: Sequence[Draw]) -> list[dict[str, Any]]:
        """Requests go out together only if their settings are equal."""
        return with_common_budget(super().kwargs(draws))


class CompletionsSolver(ApiSolver):
    """OpenAI's wire format."""

    def kwargs(self, draws: Sequence[Draw]) -> list[dict[str, Any]]:
        """Left alone, the harness sends one seed with every request, and a server that honours it repeats itself."""
        own = [{"seed": None} | kwargs for kwargs in super().kwargs(draws)]
        # No stop string would go out as an empty list, which `transformers serve` refuses.
        return [
            kwargs if kwargs["until"] or "eos_string" in self.caller.args else {"stop": None} | kwargs for kwargs in own
        ]


class ChatSolver(CompletionsSolver):
    """Images go into the message where their markers stand. The harness's own way keeps one and loses its place."""

    image_chunk = 512

    def image_limit(self) -> int | None:
        limit = self.caller.args.get("max_images")
        return None if limit is None else int(limit)

    def check(self, plan: TaskPlan, kwargs: Mapping[str, Any]) -> list[str]:
        if not self.caller.chat_template:
            raise OptionError("A chat API takes messages: add --apply_chat_template.")
        forces = "OpenAIChatCompletion" in (ancestor.__name__ for ancestor in type(self.lm).__mro__)
        if forces and kwargs["temperature"] != 1 and any(part in self.lm.model for part in _FORCED_TEMPERATURE_NAMES):
            raise OptionError(
                f"openai-chat-completions sends temperature 1 to a model named {self.lm.model}, not "
                f"{kwargs['temperature']}. Use temperature=1, or --model local-chat-completions with its base_url."
            )
        return super().check(plan, kwargs)

    def context(self, question: Question) -> Any:
        figures = question.problem.figures
        if not figures:
            return super().context(question)
        *earlier, last = json.loads(question.context.prompt)
        parts: list[dict[str, Any]] = []
        for text, figure in zip(last["content"].split(IMAGE_MARKER), (*figures, None), strict=True):
            parts += [{"type": "text", "text": text}] if text.strip() else []
            parts += [_image_part(figure)] if figure else []
        return question.context._replace(prompt=json.dumps([*earlier, {"role": last["role"], "content": parts}]))

    def attachments(self, problem: Problem) -> tuple[Any, ...]:
        return ()


def _image_part(figure: Figure) -> dict[str, Any]:
    content = base64.b64encode(encoded(figure)).decode()
    return {"type": "image_url", "image_url": {"url": f"data:{figure.media_type};base64,{content}"}}
