"""Long, similar run names cut down to the part that differs, for where room is short."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from mathbench_tasks.report.document import Block, Heading, Notes, Paragraph, Table

_LONGEST_WHOLE = 32
_WORD = re.compile(r"[^-_/ ,()]*[-_/ ,()]*")


def shortener(names: Sequence[str]) -> Callable[[str], str]:
    """A function that gives a text with each of these names in its short form."""
    short = dict(zip(names, short_names(names), strict=True))
    pattern = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))
    return lambda text: pattern.sub(lambda name: short[name[0]], text)


def reworded(blocks: Iterable[Block], reword: Callable[[str], str]) -> Iterator[Block]:
    for block in blocks:
        match block:
            case Table(headers, rows):
                cells = [[reword(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
                yield replace(block, headers=list(map(reword, headers)), rows=cells)
            case Notes(lines):
                yield Notes(list(map(reword, lines)))
            case Heading(text) | Paragraph(text):
                yield replace(block, text=reword(text))
            case _:
                yield block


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
