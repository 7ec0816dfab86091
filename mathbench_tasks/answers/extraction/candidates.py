"""What a rule of extraction finds."""

from enum import Enum, auto
from typing import NamedTuple


class Stance(Enum):
    """How a reply stands behind a piece of its text. Only the first two can earn `correct`."""

    FIRM = auto()
    """Boxed, or announced as the answer."""
    CONCLUDED = auto()
    """Stated at the close without being called the answer, which may therefore stand elsewhere."""
    MENTIONED = auto()
    """The last words of a finished reply in which no rule finds an answer."""
    OVERRULING = auto()
    """Another value in the prose after a box."""
    HEDGING = auto()
    """A box together with the values that the prose offers beside it."""
    WAVERING = auto()
    """Several answers, between which the reply says that it cannot choose."""
    WITHDRAWN = auto()
    """Taken back. No later rule is asked."""


class Candidate(NamedTuple):
    """A text that may be the answer."""

    text: str
    stance: Stance = Stance.FIRM
