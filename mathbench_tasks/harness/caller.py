"""What the harness knows and does not tell a task: the model, its arguments and the other tasks of the run.

lm-eval has no hook for these, so they are read from the calling frames, here and nowhere else. The pin on lm-eval's
version and tests/harness/test_contract.py guard the names.
"""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from lm_eval.api.model import CachingLM
from lm_eval.defaults import DEFAULT_OTHER_SEED
from lm_eval.utils import simple_parse_args_string

from mathbench_tasks.config.settings import KEY
from mathbench_tasks.errors import MathbenchError, OptionError

_READ_FROM_EVALUATE = {"lm", "eval_tasks", "apply_chat_template", "system_instruction", "write_out"}


@dataclass(frozen=True)
class Caller:
    lm: Any
    """Without the wrapper of `--use_cache`, whose keys know neither the model nor the sample."""
    cached: bool = False
    kind: str | None = None
    """`--model`, or None if the caller built the model itself."""
    args: Mapping[str, Any] = field(default_factory=dict)
    tasks: Mapping[str, Any] = field(default_factory=dict)
    groups: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None
    chat_template: bool = False
    system_instruction: str | None = None
    write_out: bool = False
    through_simple_evaluate: bool = False


def _locals_of(module: str, function: str) -> Mapping[str, Any] | None:
    frame = inspect.currentframe()
    while frame and (frame.f_globals.get("__name__"), frame.f_code.co_name) != (module, function):
        frame = frame.f_back
    return frame.f_locals if frame else None


def find_caller() -> Caller | None:
    """None unless we are inside `lm_eval.evaluate`, and it is as we know it."""
    inner = _locals_of("lm_eval.evaluator", "evaluate")
    if inner is None or not inner.keys() >= _READ_FROM_EVALUATE:
        return None
    outer = _locals_of("lm_eval.evaluator", "simple_evaluate") or {}
    if (own := (outer.get("metadata") or {}).get(KEY)) and own != (outer["task_manager"].metadata or {}).get(KEY):
        raise OptionError("simple_evaluate ignores `metadata` beside a task_manager. Use TaskManager(metadata=...).")
    lm, model, args = inner["lm"], outer.get("model"), outer.get("model_args") or {}
    return Caller(
        lm=lm.lm if isinstance(lm, CachingLM) else lm,
        cached=isinstance(lm, CachingLM),
        kind=model if isinstance(model, str) else None,
        args=simple_parse_args_string(args) if isinstance(args, str) else args,
        tasks=inner["eval_tasks"],
        groups=inner.get("groups") or {},
        seed=outer.get("torch_random_seed", DEFAULT_OTHER_SEED),
        chat_template=bool(inner["apply_chat_template"]),
        system_instruction=inner["system_instruction"],
        write_out=inner["write_out"],
        through_simple_evaluate=bool(outer),
    )


@contextmanager
def plain_errors() -> Iterator[None]:
    """On the command line our errors end the run with their message alone. In Python they stay exceptions."""
    try:
        yield
    except MathbenchError as error:
        if _locals_of("lm_eval._cli.run", "_execute") is None:
            raise
        raise SystemExit("\n".join([f"mathbench ERROR: {error}", *getattr(error, "__notes__", ())])) from None
