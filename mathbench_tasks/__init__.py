"""Olympiad maths and proof benchmarks for lm-evaluation-harness, and the answer checker behind them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mathbench_tasks.answers import AnswerCase, AnswerCheck, Outcome, check_answer, check_answers, extract_choice

__all__ = ["AnswerCase", "AnswerCheck", "Outcome", "check_answer", "check_answers", "extract_choice"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `mathbench --help` does not pay for the checker.
    if name in __all__:
        return getattr(import_module("mathbench_tasks.answers"), name)
    if name in ("FinalAnswerTask", "ProofTask"):  # for a task YAML's `class`; not in __all__, as they import lm-eval
        return getattr(import_module("mathbench_tasks.harness.bases"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
