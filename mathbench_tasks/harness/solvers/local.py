"""Models in this process: transformers and vLLM, with or without images."""

from collections.abc import Mapping, Sequence
from typing import Any

from lm_eval.models.utils import resize_image

from mathbench_tasks.config.task_plan import TaskPlan
from mathbench_tasks.data.figures import picture
from mathbench_tasks.errors import OptionError
from mathbench_tasks.harness.solvers.base import Solver, with_common_budget
from mathbench_tasks.items import Problem
from mathbench_tasks.responses.draws import Draw

_REASONING_MARKERS = ("</think>", "<|channel|>")


def _pictures(lm: Any, problem: Problem) -> list[Any]:
    """As the model will see them."""
    sizes = (lm.image_width, lm.image_height, lm.image_max_side)
    return [resize_image(picture(figure), *sizes) for figure in problem.figures]


class HfSolver(Solver):
    @property
    def reasoning_end(self) -> str | None:
        end = getattr(self.lm, "think_end_token", None)
        return str(self.lm.tokenizer.decode([end])) if isinstance(end, int) else end or None

    def check(self, plan: TaskPlan, kwargs: Mapping[str, Any]) -> list[str]:
        tokenizer = self.lm.tokenizer
        used = [marker for marker in _REASONING_MARKERS if marker in str(tokenizer.chat_template)]
        for marker in filter(None, [*used, self.reasoning_end]):
            if not tokenizer.decode(tokenizer.encode(marker, add_special_tokens=False), skip_special_tokens=True):
                raise OptionError(
                    f"--model hf drops this model's special token {marker} from replies, so cut-off reasoning would "
                    "pass for an answer. Use --model vllm, or serve the model and use --model local-chat-completions."
                )
        return super().check(plan, kwargs)

    def prompt_tokens(self, context: Any, problem: Problem) -> int | None:
        if problem.figures:
            encoding = self.lm.tok_batch_multimodal_encode([context], [_pictures(self.lm, problem)])
            return int(encoding["input_ids"].shape[1])
        return int(self.lm.tok_batch_encode([context])[0].shape[1]) if self.lm.backend == "causal" else None

    def chunk_size(self, images: bool) -> int | None:
        # With batch_size=auto every call probes the memory again, so calls must be few.
        return self.lm.batch_size if isinstance(self.lm.batch_size, int) else super().chunk_size(images)

    def kwargs(self, draws: Sequence[Draw]) -> list[dict[str, Any]]:
        """transformers takes no seed: `ask` seeds torch."""
        own = [{key: value for key, value in kwargs.items() if key != "seed"} for kwargs in super().kwargs(draws)]
        return with_common_budget(own)

    def ask(self, draws: Sequence[Draw], contexts: Sequence[Any]) -> list[str]:
        import torch

        torch.manual_seed(self.seed_for(draws))
        return super().ask(draws, contexts)


class VllmSolver(Solver):
    def prompt_tokens(self, context: Any, problem: Problem) -> int | None:
        if problem.figures:
            return len(self.lm.processor(text=[context], images=[_pictures(self.lm, problem)])["input_ids"][0])
        return len(self.lm.tok_encode(context))

    def chunk_size(self, images: bool) -> int | None:
        # Under data parallelism the harness loads the replicas anew for each call.
        return int((256 if images else 512) * self.lm.data_parallel_size)

    def kwargs(self, draws: Sequence[Draw]) -> list[dict[str, Any]]:
        """Seeded, since the engine's own stream starts again in every shard and after every restart."""
        own = super().kwargs(draws)
        if not draws[0].question.problem.figures:
            return [kwargs | {"seed": self.seed_for([draw])} for draw, kwargs in zip(draws, own, strict=True)]
        # vllm-vlm batches only requests with equal settings, so a chunk's problems share each sample's seed.
        seed = self.seed_for(draws)
        return with_common_budget(
            [kwargs | {"seed": seed + draw.sample} for draw, kwargs in zip(draws, own, strict=True)]
        )
