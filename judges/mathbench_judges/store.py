"""Every judge's reply that was ever paid for."""

import logging
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mathbench_common.errors import JudgeError
from mathbench_common.files import locked
from mathbench_common.replies import Finish
from mathbench_common.segments import Place, Record, Segments

FORMAT = 1

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Receipt:
    """What is known of a reply besides its text."""

    finish: Finish
    model_version: str | None
    input_tokens: int
    output_tokens: int
    cost: float | None
    batch: bool


class ReplyStore:
    """The replies in a folder, by key. Texts stay on disk until asked for, and reading creates nothing."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        self._index: dict[str, tuple[Receipt, Place]] = {}
        self._segments = Segments(self.folder, "replies-")
        self.refresh()

    def __contains__(self, key: str) -> bool:
        return key in self._index

    def __len__(self) -> int:
        return len(self._index)

    def receipt(self, key: str) -> Receipt:
        """A reply's finish, token use and cost."""
        return self._index[key][0]

    def text(self, key: str) -> str:
        """A reply's raw text, which is empty if the judge sent none. Raises KeyError for an unknown key."""
        if key not in self._index:
            self.refresh()
        return self._index[key][1].read()["text"] or ""

    def refresh(self) -> None:
        """Take in what has been appended since the last look. The first reply to a key stands."""
        for place, record in self._segments.scan():
            try:
                self._take_in(record or {}, place)
            except (ValueError, KeyError, TypeError):
                logger.warning("%s: the line at byte %d is damaged; its judgment counts as missing", *place)

    def _take_in(self, record: Record, place: Place) -> None:
        require_format(record, place.segment)
        version = record["model_version"] and sys.intern(record["model_version"])
        tokens = record["input_tokens"], record["output_tokens"]
        receipt = Receipt(Finish(record["finish"]), version, *tokens, record["cost"], record["batch"])
        self._index.setdefault(record["key"], (receipt, place))


class WritableStore(ReplyStore):
    """The executor's side of the store."""

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Be the folder's only grader. A second one waits here, then finds the first one's replies."""
        self.folder.mkdir(parents=True, exist_ok=True)
        waiting = f"Waiting for another process that is judging in {self.folder}"
        with locked(self.folder / "lock", waiting), closing(self._segments):
            self.refresh()
            yield

    def add(self, key: str, text: str | None, receipt: Receipt, notes: dict[str, Any]) -> None:
        """Append a reply. Once this returns, killing the process cannot lose it. `notes` are for human readers."""
        record = {"format": FORMAT, "key": key, "time": datetime.now(UTC).isoformat(timespec="seconds"), **notes}
        self._index.setdefault(key, (receipt, self._segments.append(record | asdict(receipt) | {"text": text})))

    def sync(self) -> None:
        """Make what was added safe from a power cut too."""
        self._segments.sync()


def require_format(record: dict[str, Any], path: Path) -> None:
    """Refuse a record from a later release, since skipping it would pay for its reply again."""
    if record["format"] > FORMAT:
        raise JudgeError(f"{path} has format {record['format']}, and this release reads {FORMAT}: upgrade it")
