"""Which replies a list of cases needs, which of them are stored, and the rulings that follow from them."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mathbench_common.errors import JudgeError
from mathbench_common.files import digest
from mathbench_common.reasoning import final_text
from mathbench_common.replies import Finish
from mathbench_judges.config import JudgeConfig
from mathbench_judges.messages import Prompt, Request
from mathbench_judges.panel import Case, Judgment, Ruling, aggregate
from mathbench_judges.prices import estimate_tokens, price
from mathbench_judges.store import ReplyStore

_IMAGE_TOKENS = 1500  # a generous guess, used only for estimates
_SEEDS_PER_COPY = 10_007
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(eq=False, slots=True)
class Slot:
    """The place of one reply. Several cases may wait for it, if they ask a deterministic judge the same thing."""

    key: str
    judge: JudgeConfig
    temperature: float
    seed: int | None
    prompt_digest: str
    input_tokens: int  # estimated
    cases: list[int] = field(default_factory=list)


class Docket:
    """The slots of some cases, seen against a store."""

    def __init__(self, cases: Sequence[Case], store: ReplyStore) -> None:
        self.cases = cases
        self.store = store
        self.slots: dict[str, Slot] = {}
        self._copies: Counter[tuple[str, str]] = Counter()
        self._fingerprints: dict[tuple[JudgeConfig, int], str] = {}
        # For each case, a list for each judge, of a slot for each repeat.
        self.seats = [self._seat(index, case) for index, case in enumerate(cases)]
        self._settled: set[int] = set()
        self.review()

    def review(self) -> None:
        """Find the cases that the stored replies already settle."""
        for slot in self.slots.values():
            if slot.key in self.store:
                self.arrived(slot)

    def arrived(self, slot: Slot) -> None:
        """Note a stored reply: under an early stop, one that earns nothing settles the minimum."""
        for index in slot.cases:
            if self.cases[index].panel.early_stop and index not in self._settled and not self._value(index, slot):
                self._settled.add(index)

    def needs(self, slot: Slot) -> bool:
        """Whether a case still waits for this reply. Once false, it stays false."""
        return slot.key not in self.store and not self._settled.issuperset(slot.cases)

    def missing(self) -> list[Slot]:
        return [slot for slot in self.slots.values() if self.needs(slot)]

    def name(self, slot: Slot) -> str:
        return self.cases[slot.cases[0]].name or f"case {slot.cases[0]}"

    def request(self, slot: Slot) -> Request:
        """Build the call for a slot."""
        prompt = _shown_to(slot.judge, self.cases[slot.cases[0]].prompt())
        if _prompt_digest(prompt) != slot.prompt_digest:
            raise JudgeError(f"{self.name(slot)}: its prompt changed while it was being judged")
        # Half a surrogate pair is not Unicode, and tokenizers and servers refuse the whole text for it.
        text = _SURROGATE.sub("\ufffd", prompt.text)
        return Request(slot.key, Prompt(text, prompt.images), slot.temperature, slot.seed)

    def cost(self, slot: Slot) -> float | None:
        """What a stored reply cost, at today's price if none was known when it arrived."""
        receipt = self.store.receipt(slot.key)
        if receipt.cost is not None:
            return receipt.cost
        return price(slot.judge, receipt.input_tokens, receipt.output_tokens, batch=receipt.batch)

    def ruling(self, index: int) -> Ruling:
        """The result of a case with no missing reply."""
        judgments = tuple(self._judgments(index))
        how = self.cases[index].panel.aggregate
        return Ruling(aggregate([judgment.value for judgment in judgments], how), judgments, how)

    def _judgments(self, index: int) -> Iterator[Judgment]:
        for judge, slots in zip(self.cases[index].panel.judges, self.seats[index], strict=True):
            for repeat, slot in enumerate(slots):
                if slot.key in self.store:
                    receipt = self.store.receipt(slot.key)
                    yield Judgment(
                        judge=judge.label,
                        repeat=repeat,
                        value=self._value(index, slot),
                        finish=receipt.finish,
                        model_version=receipt.model_version,
                        input_tokens=receipt.input_tokens,
                        output_tokens=receipt.output_tokens,
                        cost=self.cost(slot),
                        key=slot.key,
                    )

    def _value(self, index: int, slot: Slot) -> float | None:
        if self.store.receipt(slot.key).finish is not Finish.STOP:
            return None
        text = self.store.text(slot.key)
        if slot.judge.reasoning_markers:
            text = final_text(text, markers=slot.judge.reasoning_markers) or ""
        value = self.cases[index].parse(text)
        if value is not None and not 0 <= value <= 1:
            raise ValueError(f"{self.name(slot)}: parse returned {value!r}, which is not in [0, 1]")
        return None if value is None else float(value)

    def _seat(self, index: int, case: Case) -> list[list[Slot]]:
        prompt = case.prompt()
        return [self._slots_of(judge, _shown_to(judge, prompt), index) for judge in case.panel.judges]

    def _slots_of(self, judge: JudgeConfig, prompt: Prompt, index: int) -> list[Slot]:
        judgments = self.cases[index].panel.judgments
        temperature = judge.temperature_for(judgments)
        question = self._fingerprint(judge, judgments), _prompt_digest(prompt)
        # A sampling judge owes each copy of a prompt its own judgments: shared ones would be correlated.
        copy = self._copies[question]
        if temperature > 0:
            self._copies[question] += 1

        tokens = estimate_tokens(prompt.text) + _IMAGE_TOKENS * len(prompt.images)
        slots = []
        for repeat in range(judgments):
            key = _digest([*question, copy, repeat])
            seed = None if judge.seed is None else (judge.seed + copy * _SEEDS_PER_COPY + repeat) % 2**31
            slot = self.slots.setdefault(key, Slot(key, judge, temperature, seed, question[1], tokens))
            slot.cases.append(index)
            slots.append(slot)
        return slots

    def _fingerprint(self, judge: JudgeConfig, judgments: int) -> str:
        if (judge, judgments) not in self._fingerprints:
            identity = judge.identity(judgments)
            del identity["images"]  # they count where they are shown: in the prompt's digest
            self._fingerprints[judge, judgments] = _digest(identity)
        return self._fingerprints[judge, judgments]


def _shown_to(judge: JudgeConfig, prompt: Prompt) -> Prompt:
    return prompt if judge.images else Prompt(prompt.text)


def _prompt_digest(prompt: Prompt) -> str:
    text = hashlib.sha256(prompt.text.encode(errors="surrogatepass")).hexdigest()
    return _digest([text, *([image.mime_type, image.digest] for image in prompt.images)])


def _digest(value: Any) -> str:
    return digest(value)[:32]
