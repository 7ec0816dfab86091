"""What transformers and vLLM share: both run in this process, so their template and settings can be read."""

from collections.abc import Mapping
from typing import Any

from lm_eval.models.utils import resize_image

from mathbench_tasks.config.task_plan import TaskPlan
from mathbench_tasks.data.figures import picture
from mathbench_tasks.harness.solvers.base import Solver
from mathbench_tasks.items import Problem

THINKING = "enable_thinking"
# Each of these leaves the model's distribution as it is.
_NEUTRAL = {"top_p": 1.0, "top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0}
_ONLY_WHEN_SAMPLING = ("top_p", "top_k", "min_p")


class LocalSolver(Solver):
    @property
    def sees_endings(self) -> bool:
        return self.is_stock("generate_until")

    def check(self, plan: TaskPlan, kwargs: Mapping[str, Any]) -> list[str]:
        notes = super().check(plan, kwargs)
        ours = self.in_force(kwargs)
        if self.asked_thinking is not None and ours.get(THINKING, self.asked_thinking) != self.asked_thinking:
            notes.append(f"{type(self.lm).__name__} does not pass {THINKING}={self.asked_thinking} to the template.")
        if self.released_protocol:
            today = type(self)(self.caller).in_force(kwargs)
            changes = [
                f"{name} is {ours.get(name, 'unset')}, not {today.get(name, 'unset')}"
                for name in ours | today
                if ours.get(name) != today.get(name)
            ]
            if changes:
                notes.append(
                    f"This run began under version 0.1 and carries on under its defaults: {'; '.join(changes)}. "
                    "A new run_dir would use the model's own."
                )
        return notes

    def in_force(self, kwargs: Mapping[str, Any]) -> dict[str, Any]:
        values = _NEUTRAL | self.implied() | super().in_force(kwargs)
        if not kwargs["do_sample"]:
            values = {name: value for name, value in values.items() if name not in _ONLY_WHEN_SAMPLING}
        if self.caller.chat_template and (thinking := self._thinks()) is not None:
            values[THINKING] = thinking
        if self.caller.chat_template and (others := self._template_args):
            values["chat_template_args"] = others
        return values

    def implied(self) -> dict[str, Any]:
        """The sampling values that the library applies to a request that names none."""
        return {}

    @property
    def asked_thinking(self) -> bool | None:
        """The user's choice of thinking mode, if there is one."""
        asked: bool | None = self._all_template_args.get(THINKING, getattr(self.lm, THINKING, None))
        return asked

    @property
    def _all_template_args(self) -> dict[str, Any]:
        return getattr(self.lm, "chat_template_args", None) or {}

    @property
    def _template_args(self) -> dict[str, Any]:
        return {name: value for name, value in self._all_template_args.items() if name != THINKING}

    def _thinks(self) -> bool | None:
        """Which setting of the template's switch gives the prompts that we send. None if it has no such switch."""
        if THINKING not in str(getattr(self.lm.tokenizer, "chat_template", None)):
            return None

        def chat() -> list[dict[str, str]]:  # the multimodal classes change it in place
            return [{"role": "user", "content": "?"}]

        sent = self.render(self.lm.apply_chat_template, chat())
        settings = {"tokenize": False, "add_generation_prompt": True, **self._template_args}
        on, off = (
            self.lm.tokenizer.apply_chat_template(chat(), **settings, **{THINKING: mode}) for mode in (True, False)
        )
        return sent == on if on != off and sent in (on, off) else None

    def pictures(self, problem: Problem) -> list[Any]:
        """As the model will see them."""
        sizes = (self.lm.image_width, self.lm.image_height, self.lm.image_max_side)
        return [resize_image(picture(figure), *sizes) for figure in problem.figures]
