"""How the page tells runs apart: a letter, a colour, and the part of the name that differs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from mathbench_tasks.report.drawing import COLOURS

_LONGEST_WHOLE = 32
_WORD = re.compile(r"[^-_/ ,()]*[-_/ ,()]*")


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


def short_names(names: Sequence[str]) -> list[str]:
    """Long names without the words that all the long ones share. A number keeps the word before it, as in step-400."""
    long = [[word for word in _WORD.findall(name) if word] for name in names if len(name) > _LONGEST_WHOLE]
    if len(long) < 2:
        return list(names)
    shared = set.intersection(*({_bare(word) for word in words} for words in long))
    shortened = iter(_without(words, shared) for words in long)
    short = [next(shortened) if len(name) > _LONGEST_WHOLE else name for name in names]
    return short if len(set(short)) == len(short) else list(names)


def _without(words: Sequence[str], shared: set[str]) -> str:
    differs = [_bare(word) not in shared for word in words]
    if not any(differs):
        return "".join(words)
    counts = [differ and word[0].isdigit() for word, differ in zip(words, differs, strict=True)]
    kept = (differ or counted for differ, counted in zip(differs, [*counts[1:], False], strict=True))
    return re.sub(r"[-_/ ,(]*…+", "…", "".join(word if keep else "…" for word, keep in zip(words, kept, strict=True)))


def _bare(word: str) -> str:
    return word.rstrip("-_/ ,()")
