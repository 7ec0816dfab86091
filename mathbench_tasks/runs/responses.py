"""One task's saved responses, in append-only JSONL segments.

Each process writes a segment of its own, so writers never interleave, and a kill can only tear a segment's last line.
"""

import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from mathbench_common.files import json_line, write_jsonl
from mathbench_tasks.errors import RunError
from mathbench_tasks.items import Problem


@dataclass(frozen=True)
class Response:
    text: str
    cut_off: bool = False
    """Known only of a judge's reply: the harness does not pass on why a generation ended."""


class _Place(NamedTuple):
    segment: Path
    offset: int
    prompt: str


class ResponseStore:
    """An index by problem and sample. Texts stay on disk until they are asked for."""

    def __init__(self, folder: Path, setup: str) -> None:
        self._folder = folder
        self._setup = setup
        self._places: dict[tuple[str, int], _Place] = {}
        self._file: BinaryIO | None = None
        # Segments sort by age and the first line for a sample stands, so every reader sees the same responses.
        for segment in sorted(folder.glob("*.jsonl")):
            self._scan(segment)

    def _scan(self, segment: Path) -> None:
        offset = 0
        with segment.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    saved = json.loads(line)
                    key, setup, prompt = (saved["id"], saved["sample"]), saved["setup"], saved["prompt"]
                except (ValueError, KeyError, TypeError):
                    if not line.endswith(b"\n"):
                        return  # torn by a kill, or still being written
                    raise RunError(f"{segment}, line {number} is damaged. Delete it to generate it again.") from None
                if setup != self._setup:
                    raise RunError(f"{segment} is foreign: another model or other settings wrote it. Move it away.")
                self._places.setdefault(key, _Place(segment, offset, prompt))
                offset += len(line)

    def __len__(self) -> int:
        return len(self._places)

    def has(self, problem: Problem, sample: int) -> bool:
        """Whether the sample is saved. One that answers another wording of the problem is an error."""
        place = self._places.get((problem.id, sample))
        if place and place.prompt != problem.prompt_digest:
            raise RunError(
                f"{place.segment} answers a different prompt for {problem.id}: the data, errata, seed or prompt has "
                "changed. Use a new run_dir, or `mathbench grade` to regrade the run as it was asked."
            )
        return place is not None

    def get(self, problem_id: str, sample: int) -> Response:
        place = self._places[problem_id, sample]
        with place.segment.open("rb") as file:
            file.seek(place.offset)
            saved = json.loads(file.readline())
        return Response(saved["response"], saved.get("cut_off", False))

    def add_all(self, responses: Iterable[tuple[Problem, int, Response]]) -> None:
        """Save many responses as one segment, which appears whole or not at all."""
        segment = self._new_segment("imported")
        write_jsonl(segment, (self._line(*response) for response in responses))
        if segment.stat().st_size:
            self._scan(segment)
        else:
            segment.unlink()

    @contextmanager
    def appending(self) -> Iterator[None]:
        try:
            yield
        finally:
            if self._file:
                self._file.close()
                self._file = None

    def append(self, problem: Problem, sample: int, response: Response, writer: str) -> None:
        """Inside `appending`. Once this returns, neither a kill nor the loss of the node loses the response."""
        if self._file is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._file = self._new_segment(writer).open("xb")
        place = _Place(Path(self._file.name), self._file.tell(), problem.prompt_digest)
        self._file.write(json_line(self._line(problem, sample, response)))
        self._file.flush()
        os.fsync(self._file.fileno())
        self._places.setdefault((problem.id, sample), place)

    def _new_segment(self, writer: str) -> Path:
        return self._folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{writer}-{uuid.uuid4().hex[:8]}.jsonl"

    def _line(self, problem: Problem, sample: int, response: Response) -> dict[str, Any]:
        line = {"id": problem.id, "sample": sample, "setup": self._setup, "prompt": problem.prompt_digest}
        return line | ({"cut_off": True} if response.cut_off else {}) | {"response": response.text}
