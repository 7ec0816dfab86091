"""The state that all judges of one run share: where replies go, what they cost, and why some are missing."""

import asyncio
import logging
import threading
import time
from collections import defaultdict
from typing import Any

from tqdm import tqdm

from mathbench_common.errors import CallError, Failure
from mathbench_common.redaction import scrub
from mathbench_common.replies import Finish, Reply
from mathbench_judges.config import JudgeConfig
from mathbench_judges.credentials import describe, secrets_of
from mathbench_judges.docket import Docket, Slot
from mathbench_judges.errors import IncompleteError
from mathbench_judges.execution.budget import Budget
from mathbench_judges.prices import estimate_tokens, price
from mathbench_judges.store import Receipt, WritableStore

logger = logging.getLogger(__name__)

_CAUSES_SHOWN = 8
_NAMES_SHOWN = 5


class Halted(Exception):
    """Judging has stopped, and the work in hand is left for the next run."""


class Ledger:
    """Safe to use from the event loop's thread and a local model's thread at once."""

    def __init__(self, docket: Docket, store: WritableStore, max_cost: float | None, progress: bool) -> None:
        self.docket = docket
        self.store = store
        self.budget = Budget(max_cost)
        self.halted = False
        self._halt_causes: dict[str, str] = {}
        self._causes: dict[Slot, str] = {}
        self._too_long: dict[tuple[JudgeConfig, str], str] = {}
        self._versions_seen: set[tuple[str, str]] = set()
        self._tokens = 0
        self._unpriced = False
        self._over_budget = False
        self._lock = threading.Lock()

        for slot in docket.slots.values():
            if slot.key in store:
                self._count(slot.judge, store.receipt(slot.key), docket.cost(slot))
        missing = docket.missing()
        for judge in {slot.judge for slot in missing}:
            price(judge, 0, 0, batch=False)  # loading the price tables later would stall the calls in flight
        self._bar = tqdm(total=len(missing), desc="Judging", unit="call", disable=not progress, mininterval=1)

    def close(self) -> None:
        if not self.docket.missing():
            self._bar.total = self._bar.n  # an early stop leaves calls unmade
        self._bar.close()

    def say(self, message: str) -> None:
        """Tell someone who is watching the progress bar why it stands still."""
        if self._bar.disable:
            logger.info("%s", message)
        else:
            self._bar.write(message, file=self._bar.fp)

    def wanted(self, slot: Slot) -> bool:
        """Whether a slot is worth a call: it is needed, and its prompt has not proved too long."""
        return self.docket.needs(slot) and (slot.judge, slot.prompt_digest) not in self._too_long

    def record(self, key: str, judge: JudgeConfig, reply: Reply, *, batch: bool = False) -> None:
        """Store a reply. An old batch job may bring one that no case here waits for; it is kept all the same."""
        slot = self.docket.slots.get(key)
        judge = slot.judge if slot else judge
        receipt = _receipt(judge, reply, slot.input_tokens if slot else 0, batch)
        text = reply.text and scrub(reply.text, secrets_of(judge), shortest=8)
        notes: dict[str, Any] = {"judge": judge.label, "model": judge.model}
        if slot:
            notes["case"] = self.docket.name(slot)
        if reply.input_tokens is None or reply.output_tokens is None:
            notes["tokens_estimated"] = True
        with self._lock:
            if key in self.store:
                return
            self.store.add(key, text, receipt, notes)
            if slot:
                self._count(judge, receipt, receipt.cost)
                self.docket.arrived(slot)
                self._advance()
            self._watch_version(judge, receipt.model_version)

    def fail(self, slot: Slot, error: CallError) -> None:
        """Note why a slot has no reply."""
        cause = describe(error, slot.judge)
        if error.failure is Failure.TOO_LONG:
            self._too_long[slot.judge, slot.prompt_digest] = cause
        else:
            self._causes[slot] = cause

    def over_budget(self, slot: Slot) -> None:
        self._over_budget = True
        self._causes[slot] = f"stopped at max_cost ${self.budget.limit:g}; raise it to go on"

    def halt(self, judge: JudgeConfig, error: BaseException) -> None:
        """Start no more calls. Those in flight are paid for, so they are still awaited."""
        if not self.halted:
            self.say(f"Judge {judge.label} cannot go on; stopping once any calls in flight have ended")
        self._halt_causes.setdefault(judge.label, describe(error, judge))
        self.halted = True

    async def nap(self, seconds: float) -> None:
        """Sleep, unless judging stops meanwhile."""
        deadline = time.monotonic() + seconds
        while not self.halted:
            left = deadline - time.monotonic()
            if left <= 0:
                return
            await asyncio.sleep(min(left, 0.2))
        raise Halted

    def incomplete(self, missing: list[Slot]) -> IncompleteError:
        """The error that says what is missing and why."""
        lines = [f"judge {label} stopped the run: {cause}" for label, cause in self._halt_causes.items()]
        groups: dict[tuple[str, str], list[Slot]] = defaultdict(list)
        for slot in missing:
            if cause := self._cause(slot):
                groups[slot.judge.label, cause].append(slot)
        for (label, cause), slots in sorted(groups.items(), key=lambda group: -len(group[1]))[:_CAUSES_SHOWN]:
            names = list(dict.fromkeys(map(self.docket.name, slots)))
            others = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
            lines.append(f"judge {label}, {len(slots)} for {', '.join(names[:_NAMES_SHOWN])}{others}: {cause}")
        if len(groups) > _CAUSES_SHOWN:
            lines.append(f"and {len(groups) - _CAUSES_SHOWN} other causes")
        total = len(self.docket.slots)
        spent = f" (${self.budget.spent:.4f} spent so far)" if self.budget.limit is not None else ""
        headline = f"{len(missing)} of {total} judgments are missing{spent}; the replies that arrived are stored."
        return IncompleteError("\n  ".join([headline, *lines]), len(missing), total, self._over_budget)

    def _cause(self, slot: Slot) -> str | None:
        if said := self._too_long.get((slot.judge, slot.prompt_digest)):
            context = "raise max_model_len" if slot.judge.is_local else "serve the model with a longer context"
            return (
                f"the prompt is too long for this judge, and is never shortened: {context}, lower max_tokens, "
                f"or choose another judge ({said})"
            )
        return self._causes.get(slot)

    def _count(self, judge: JudgeConfig, receipt: Receipt, cost: float | None) -> None:
        self._tokens += receipt.input_tokens + receipt.output_tokens
        self._unpriced |= cost is None
        self.budget.charge(judge, cost or 0.0, receipt.output_tokens)

    def _advance(self) -> None:
        cost = f"${self.budget.spent:,.2f}"
        if self._unpriced:
            cost = f"at least {cost}" if self.budget.spent else "cost unknown"
        self._bar.set_postfix_str(f"{self._tokens:,} tokens, {cost}", refresh=False)
        self._bar.update()

    def _watch_version(self, judge: JudgeConfig, version: str | None) -> None:
        if version is None or (judge.model, version) in self._versions_seen:
            return
        self._versions_seen.add((judge.model, version))
        asked = judge.model.rpartition("/")[2].removesuffix("-latest").lower()
        if not judge.is_local and asked not in version.lower():
            logger.warning("judge %s: asked for %s, but %s answered", judge.label, judge.model, version)


def _receipt(judge: JudgeConfig, reply: Reply, estimated_input: int, batch: bool) -> Receipt:
    text = reply.text or ""
    # Some servers never give a reason. A reply that was cut off holds no verdict to be read, so this is safe.
    finish = Finish.STOP if reply.finish == Finish.UNKNOWN else Finish(reply.finish)
    input_tokens = estimated_input if reply.input_tokens is None else reply.input_tokens
    output_tokens = estimate_tokens(text) if reply.output_tokens is None else reply.output_tokens
    return Receipt(
        finish=Finish.EMPTY if finish is Finish.STOP and not text.strip() else finish,
        model_version=reply.model_version and scrub(reply.model_version, secrets_of(judge), shortest=8),
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cost=price(judge, input_tokens, output_tokens, batch=batch),
        batch=batch,
    )
