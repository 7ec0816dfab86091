"""Asking the model for what is missing, in chunks, and saving each reply as soon as the model hands it over."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

from tqdm import tqdm

from mathbench_tasks.harness.solvers.base import Solver
from mathbench_tasks.responses.draws import Draw

Save = Callable[[Draw, str], None]


class _Listener:
    """Stands where the harness's cache would, which models tell of each reply before their call returns."""

    def __init__(self, save: Save) -> None:
        self._save = save
        self._waiting: dict[int, Draw] = {}

    def expect(self, draws: Sequence[Draw], contexts: Sequence[Any]) -> None:
        self._waiting = {id(context): draw for context, draw in zip(contexts, draws, strict=True)}

    def add_partial(self, method: str, request: Sequence[Any], text: str) -> None:
        if isinstance(request, tuple):
            self.arrived(request[0], text)

    def arrived(self, context: Any, text: str | None) -> None:
        if draw := self._waiting.pop(id(context), None):
            absent = text is None or text == os.environ.get("LMEVAL_MODEL_NONE_ANSWER_PLACEHOLDER")
            self._save(draw, "" if absent else str(text))


def generate(solver: Solver, draws: Sequence[Draw], save: Save, chunk_size: int | None, *, progress: bool) -> None:
    with tqdm(total=len(draws), desc="Generating", unit="reply", disable=not progress) as bar:

        def save_and_count(draw: Draw, text: str) -> None:
            save(draw, text)
            bar.update()

        listener = _Listener(save_and_count)
        with solver.borrowed(listener):
            for chunk in _chunks(solver, draws, chunk_size):
                contexts = [solver.context(draw.question) for draw in chunk]
                listener.expect(chunk, contexts)
                for context, text in zip(contexts, solver.ask(chunk, contexts), strict=True):
                    listener.arrived(context, text)


def _chunks(solver: Solver, draws: Sequence[Draw], size: int | None) -> Iterator[list[Draw]]:
    """Models look at a call's first request to decide whether all have images, so the two kinds never mix."""

    def kind(draw: Draw) -> tuple[bool, int]:
        return bool(draw.question.problem.figures), draw.question.asked_budget

    # Longest first, as the harness does: neighbours need little padding, and a lack of memory shows at once.
    ordered = sorted(draws, key=lambda draw: (kind(draw), -len(draw.question.problem.prompt)))
    for (images, _), group in groupby(ordered, kind):
        members = list(group)
        step = size or solver.chunk_size(images) or len(members)
        for start in range(0, len(members), step):
            yield members[start : start + step]
