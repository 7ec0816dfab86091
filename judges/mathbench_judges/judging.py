"""The two questions to ask of a list of cases: what is the ruling, and how much is still to be asked."""

from collections.abc import Sequence
from pathlib import Path

from mathbench_judges.docket import Docket
from mathbench_judges.execution.context import JudgingContext
from mathbench_judges.execution.schedule import execute
from mathbench_judges.panel import Case, Ruling
from mathbench_judges.prices import require_price
from mathbench_judges.store import ReplyStore, WritableStore


def judge(cases: Sequence[Case], folder: Path, *, max_cost: float | None = None, progress: bool = True) -> list[Ruling]:
    """Rule on each case, asking the judges only for replies that `folder` does not hold yet.

    `max_cost` is in US dollars, and includes what the stored replies to these cases have cost. Raises
    IncompleteError if any judgment is missing at the end; calling again goes on from there.
    """
    store = WritableStore(folder)
    docket = Docket(cases, store)
    missing = docket.missing()
    if max_cost is not None:
        for config in dict.fromkeys(slot.judge for slot in missing):
            require_price(config)
    if missing or docket.new_aliases:
        with store.exclusive():
            for fingerprint, former in docket.new_aliases.items():
                store.add_alias(fingerprint, former)
            docket.review()
            context = JudgingContext(docket, store, max_cost, progress and bool(missing))
            try:
                execute(context)
            finally:
                context.progress.close(complete=not docket.missing())
        if missing := docket.missing():
            raise context.shortfall.error(missing, context.stop.causes)
    return [docket.ruling(index) for index in range(len(cases))]


def pending(cases: Sequence[Case], folder: Path) -> int:
    """How many replies `judge` would still ask for, at most. This writes nothing and needs no key."""
    return len(Docket(cases, ReplyStore(folder)).missing())
