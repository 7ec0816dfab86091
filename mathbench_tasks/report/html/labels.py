"""How the page tells runs apart: a letter, a colour, and the part of the name that differs."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from mathbench_tasks.report.drawing import COLOURS
from mathbench_tasks.report.release.names import short_names


@dataclass(frozen=True)
class RunLabel:
    name: str
    short: str
    letter: str
    colour: str
    baseline: bool


def run_labels(names: Sequence[str], baseline: str | None) -> list[RunLabel]:
    return [
        RunLabel(name, short, _letter(place), f"var(--run-{place % len(COLOURS)})", name == (baseline or names[0]))
        for place, (name, short) in enumerate(zip(names, short_names(names), strict=True))
    ]


def _letter(place: int) -> str:
    lap, letter = divmod(place, len(ascii_uppercase))
    return f"{ascii_uppercase[letter]}{lap + 1 if lap else ''}"
