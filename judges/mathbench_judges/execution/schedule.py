"""Who is asked what, and when."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from functools import partial

from mathbench_judges.backends import remote_backend
from mathbench_judges.backends.base import BatchBackend
from mathbench_judges.config import JudgeConfig
from mathbench_judges.docket import Docket, Slot
from mathbench_judges.execution.batch import BatchLane
from mathbench_judges.execution.context import JudgingContext
from mathbench_judges.execution.halting import Halted
from mathbench_judges.execution.local import run_local
from mathbench_judges.execution.loop import run_in_thread
from mathbench_judges.execution.realtime import RealtimeLane

# For each judge, chains of slots. A slot is sent only once those before it in its chain have been tried.
Phase = dict[JudgeConfig, list[list[Slot]]]


def execute(context: JudgingContext) -> None:
    """Try to fill every missing slot. Remote judges work at once, while local ones take turns on this thread."""
    for planned in _phases(context.docket):
        phase = {judge: chains for judge, chains in planned.items() if _any_wanted(chains, context)}
        if not context.stop.halted:
            run_in_thread(_run_remote_judges(phase, context), meanwhile=partial(_run_local_judges, phase, context))


def _phases(docket: Docket) -> list[Phase]:
    """Everything goes out in the first phase, except that an early stop asks a case's judges one after another."""
    phases: dict[int, Phase] = defaultdict(lambda: defaultdict(list))
    unplaced = set(docket.missing())
    for index in sorted(range(len(docket.cases)), key=lambda index: docket.cases[index].panel.early_stop):
        panel = docket.cases[index].panel
        for position, (judge, seat) in enumerate(zip(panel.judges, docket.seats[index], strict=True)):
            slots = [slot for slot in seat.slots if slot in unplaced]
            unplaced.difference_update(slots)
            if slots and panel.early_stop:
                phases[position][judge].append(slots)
            elif slots:
                phases[0][judge].extend([slot] for slot in slots)
    return [phases[position] for position in sorted(phases)]


def _any_wanted(chains: list[list[Slot]], context: JudgingContext) -> bool:
    return any(context.wanted(slot) for chain in chains for slot in chain)


def _run_local_judges(phase: Phase, context: JudgingContext) -> None:
    for judge, chains in phase.items():
        if judge.is_local and not context.stop.halted and _any_wanted(chains, context):
            try:
                run_local(judge, chains, context)
            except Exception as error:  # noqa: BLE001 - reported as the reason why judgments are missing
                context.stop.halt(judge, error)


async def _run_remote_judges(phase: Phase, context: JudgingContext) -> None:
    await asyncio.gather(
        *(_run_remote(judge, chains, context) for judge, chains in phase.items() if not judge.is_local)
    )


async def _run_remote(judge: JudgeConfig, chains: list[list[Slot]], context: JudgingContext) -> None:
    try:
        backend = remote_backend(judge)
        try:
            with suppress(Halted):
                if isinstance(backend, BatchBackend):
                    # Also in realtime mode: jobs that an earlier run left behind are paid for.
                    batches = BatchLane(backend, context)
                    await (batches.run(chains) if judge.mode == "batch" else batches.finish_open_jobs(chains))
                if judge.mode == "realtime":
                    await RealtimeLane(backend, context).run(chains)
        finally:
            await backend.close()
    except Exception as error:  # noqa: BLE001 - one judge's fault must not cancel another's paid calls
        context.stop.halt(judge, error)
