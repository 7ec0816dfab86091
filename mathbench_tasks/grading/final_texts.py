"""From saved responses to final texts, refusing a set of responses that cannot have a score."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mathbench_tasks.answers import final_text
from mathbench_tasks.errors import NoScoreError, some
from mathbench_tasks.items import Problem, Status
from mathbench_tasks.responses.placed import PlacedTask
from mathbench_tasks.responses.shards import shards_holding
from mathbench_tasks.runs.responses import Response

log = logging.getLogger(__name__)

_OPEN, _CLOSE = "<think>", "</think>"
_ENOUGH_TO_TELL = 8


@dataclass(frozen=True)
class Blank:
    status: Status
    reason: str


class FinalTexts:
    """One task's responses, all present."""

    def __init__(self, task: PlacedTask) -> None:
        self.task = task
        self._saved = task.saved()
        self._require_all()
        self.notes: list[str] = []
        self.total = self.empty = self._only_closed = self._untagged = 0
        for problem, sample in task.samples():
            text = self._response(problem, sample).text
            self.total += 1
            self.empty += not text.strip()
            self._only_closed += _CLOSE in text and _OPEN not in text
            self._untagged += bool(text.strip()) and _CLOSE not in text and _OPEN not in text
        self.opened = self._reasoning_is_open()
        if self._ignores_temperature():
            self._note("Every problem's samples are identical, though sampling was asked for. Is the server greedy?")

    def final(self, problem: Problem, sample: int) -> str | Blank:
        response = self._response(problem, sample)
        if response.cut_off:
            return Blank(Status.UNFINISHED, "the reply was cut off or blocked")
        if not response.text.strip():
            return Blank(Status.EMPTY, "the reply is empty")
        final = final_text(response.text, opened=self.opened)
        if final is None:
            return Blank(Status.UNFINISHED, "the reasoning never closes")
        return final or Blank(Status.UNFINISHED, "nothing follows the reasoning")

    def _response(self, problem: Problem, sample: int) -> Response:
        response, end = self._saved.get(problem.id, sample), self.task.record.reasoning_end
        return replace(response, text=response.text.replace(end, _CLOSE)) if end else response

    def _require_all(self) -> None:
        missing = [problem.id for problem, _ in self.task.missing(self._saved)]
        if not missing:
            return
        ids = some([*dict.fromkeys(missing)])
        message = f"{self.task.folder.path} lacks {len(missing)} responses of {self.task.name} ({ids})"
        if total := self.task.record.shards:
            shards = ", ".join(map(str, sorted(shards_holding(missing, self.task.problems, total))))
            raise NoScoreError(f"{message}: shard {shards} is missing or unfinished. Submit again to finish it.")
        raise NoScoreError(f"{message}. Run lm_eval again with this run_dir to generate only those.")

    def _reasoning_is_open(self) -> bool:
        """Whether the chat template opened the reasoning, so that a reply with no closing tag was cut off."""
        record = self.task.record
        for known in (self.task.suite.options.open_reasoning, record.open_reasoning):
            if known is not None:
                return known
        # A server applies its template out of our sight. Replies that close what they never opened give it away.
        written = self.total - self.empty
        mostly = written >= _ENOUGH_TO_TELL and self._only_closed * 2 > written
        opened = mostly or bool(record.reasoning_end and self._only_closed)
        if self._untagged and (self._only_closed or record.reasoning_end):
            taken = "cut off" if opened else "finished"
            self._note(
                f"The chat template may open the reasoning, and {self._untagged} replies never close it. They were "
                f"taken as {taken}; the `open_reasoning` option settles this."
            )
        return opened

    def _ignores_temperature(self) -> bool:
        record, problems = self.task.record, self.task.problems
        if not record.generation.kwargs.get("do_sample") or min(record.samples, len(problems)) < 2:
            return False
        samples = range(record.samples)
        return all(len({self._response(problem, sample) for sample in samples}) == 1 for problem in problems)

    def _note(self, note: str) -> None:
        self.notes.append(note)
        log.warning("%s: %s", self.task.name, note)


def require_some_text(tasks: Sequence[FinalTexts]) -> None:
    """All replies empty is a broken server, not a score of 0. A tiny task among healthy ones may be chance."""
    silent = [texts for texts in tasks if texts.empty == texts.total]
    for texts in silent:
        if len(silent) == len(tasks) or texts.total >= _ENOUGH_TO_TELL:
            raise NoScoreError(
                f"All {texts.total} replies to {texts.task.name} are empty, so there is no score. A server sends no "
                "content when reasoning uses up max_gen_toks. Mend the cause and use a new run_dir."
            )
