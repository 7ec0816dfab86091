"""Splitting a run's problems between jobs that write one run folder."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from mathbench_tasks.errors import OptionError
from mathbench_tasks.items import Problem

VARIABLE = "MATHBENCH_SHARD"


@dataclass(frozen=True, order=True)
class Shard:
    """Part `number` of `total`, counted from 1: every `total`th problem of each task."""

    number: int
    total: int

    @classmethod
    def from_environment(cls) -> Self | None:
        if not (given := os.environ.get(VARIABLE)):
            return None
        parts = re.fullmatch(r"(\d+)/(\d+)", given)
        if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
            raise OptionError(f'{VARIABLE} is "{given}". It must read like "2/8", counting from 1.')
        return cls(int(parts[1]), int(parts[2]))

    def of(self, problems: Sequence[Problem]) -> Sequence[Problem]:
        return problems[self.number - 1 :: self.total]

    @classmethod
    def writer(cls) -> str:
        """What this process's lock and files are called after."""
        shard = cls.from_environment()
        return f"shard{shard.number}of{shard.total}" if shard else "all"

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"


def shards_holding(ids: Iterable[str], problems: Sequence[Problem], total: int) -> set[Shard]:
    wanted = set(ids)
    return {Shard(position % total + 1, total) for position, problem in enumerate(problems) if problem.id in wanted}
