"""One local judge's calls, in batches, with its weights in memory only meanwhile."""

from collections.abc import Iterator
from itertools import zip_longest

from mathbench_common.errors import CallError
from mathbench_judges.backends import local_backend
from mathbench_judges.backends.base import LocalBackend
from mathbench_judges.config import JudgeConfig
from mathbench_judges.docket import Slot
from mathbench_judges.execution.budget import Admission
from mathbench_judges.execution.ledger import Ledger


def run_local(judge: JudgeConfig, chains: list[list[Slot]], ledger: Ledger) -> None:
    backend = local_backend(judge)
    ledger.say(f"Loading judge {judge.label}")
    try:
        backend.load()
        for round_ in zip_longest(*chains):
            # Similar lengths waste the least padding, and if memory is going to run out it does so at once.
            slots = sorted(filter(None, round_), key=lambda slot: -slot.input_tokens)
            for batch in _batches(slots, judge.batch_size or backend.default_batch_size, ledger):
                _generate(backend, batch, ledger)
    finally:
        backend.unload()


def _batches(slots: list[Slot], size: int, ledger: Ledger) -> Iterator[list[Slot]]:
    batch: list[Slot] = []
    for slot in slots:
        if ledger.halted:
            return
        if not ledger.wanted(slot):
            continue
        admission = ledger.budget.admit(slot)
        if admission is Admission.WAIT and batch:
            yield batch
            batch = []
            admission = ledger.budget.admit(slot)
        if admission is Admission.GRANTED:
            batch.append(slot)
        else:
            ledger.over_budget(slot)
        if len(batch) == size:
            yield batch
            batch = []
    if batch:
        yield batch


def _generate(backend: LocalBackend, batch: list[Slot], ledger: Ledger) -> None:
    try:
        for key, outcome in backend.generate([ledger.docket.request(slot) for slot in batch]):
            if isinstance(outcome, CallError):
                ledger.fail(ledger.docket.slots[key], outcome)
            else:
                ledger.record(key, backend.config, outcome)
    finally:
        for slot in batch:
            ledger.budget.release(slot)
