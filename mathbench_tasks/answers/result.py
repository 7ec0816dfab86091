"""What goes into a check and what comes out."""

from dataclasses import dataclass
from enum import StrEnum

from mathbench_tasks.answers.tolerance import Tolerance

VERSION = 2
"""Raised whenever a verdict changes. A run records it, so that scores of two checkers are never compared unawares."""


class Outcome(StrEnum):
    """`correct` and `incorrect` are claims; `undecided` leaves the question to a judge."""

    CORRECT = "correct"
    INCORRECT = "incorrect"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class AnswerCase:
    """The arguments of one `check_answer` call."""

    gold: str | int | float
    response: str
    tolerance: Tolerance = None
    unit: str | None = None


@dataclass(frozen=True)
class AnswerCheck:
    """A verdict on one response.

    `extracted` is None when the response gives no answer. `timed_out` marks the only verdict that can depend on
    the machine: the comparison was stopped by the time or memory limit, and the outcome is `undecided`.
    """

    outcome: Outcome
    extracted: str | None
    reason: str
    timed_out: bool = False
