"""A run folder. Whatever is rewritten is replaced whole, under one lock."""

import json
import secrets
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, TypeVar

from mathbench_common.files import locked, replacing, write_json, write_jsonl
from mathbench_tasks.errors import RunError
from mathbench_tasks.items import Grade, Problem, Scored
from mathbench_tasks.runs.records import (
    FORMAT,
    REPLAYED,
    GenerationSettings,
    Manifest,
    PoolSummary,
    Record,
    Summary,
    TaskRecord,
    TaskSummary,
)
from mathbench_tasks.runs.responses import ResponseStore

MANIFEST = "manifest.json"
_LIBRARIES = ("mathbench-tasks", "lm_eval", "mpmath", "transformers", "torch", "vllm", "openai", "google-genai")

_Item = TypeVar("_Item")
_Stored = TypeVar("_Stored", bound=Record)


def new_ticket() -> int:
    """The time and some chance in one integer, which the ranks of a run can pass to each other."""
    return int(time.time()) << 24 | secrets.randbits(24)


def fresh_run_dir(ticket: int | None = None) -> Path:
    seconds, chance = divmod(ticket or new_ticket(), 1 << 24)
    return Path("runs", f"{datetime.fromtimestamp(seconds, UTC):%Y%m%d-%H%M%S}-{chance:06x}").absolute()


def require_format(found: Any, place: Path) -> None:
    if not isinstance(found, int):
        raise RunError(f"{place} was not written by mathbench-tasks: it has no format number.")
    if found > FORMAT:
        raise RunError(f"{place} has format {found} and this release reads up to {FORMAT}. Upgrade mathbench-tasks.")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    @property
    def verdicts(self) -> Path:
        return self.path / "verdicts"

    def manifest(self) -> Manifest:
        return _read_record(self.path / MANIFEST, Manifest)

    def summary(self) -> Summary:
        return _read_record(self.path / "summary.json", Summary)

    def problems(self, task: str) -> list[Problem]:
        return _read_lines(self._file("problems", task), Problem.from_json)

    def scored(self, task: str) -> list[Scored]:
        grades = _read_lines(self._file("grades", task), lambda line: tuple(map(Grade.from_json, line["grades"])))
        problems = self.problems(task)
        if len(grades) != len(problems):
            raise RunError(f"{self._file('grades', task)} is cut short. `mathbench grade` writes it again.")
        return list(map(Scored, problems, grades))

    def responses(self, task: str, generation: GenerationSettings) -> ResponseStore:
        return ResponseStore(self.path / "generations" / task, generation.fingerprint)

    def require_same(self, task: str, generation: GenerationSettings) -> None:
        """Refuse to mix what is here with another model's responses, or with ones drawn differently."""
        for name, saved in self.manifest().tasks.items():
            old = saved.generation
            if name == task:
                differences = list(old.differences(generation))
            elif REPLAYED not in (old.model.kind, generation.model.kind):
                differences = list(old.model.differences(generation.model))
            else:
                continue
            if differences and any((self.path / "generations" / name).glob("*.jsonl")):
                raise RunError(
                    f"{self.path} holds {name} from another model or other settings: {'; '.join(differences)}. "
                    "Use a new run_dir. To regrade what is there, use `mathbench grade` or the `responses` option."
                )

    def register(self, task: str, record: TaskRecord, problems: Sequence[Problem]) -> None:
        """Declare what the task asks for. Any score from before is withdrawn until `publish`."""
        with self._editing():
            self._register(task, record, problems)

    def publish(self, task: str, record: TaskRecord, scored: Sequence[Scored], summary: TaskSummary) -> None:
        with self._editing():
            self._register(task, record, [item.problem for item in scored])
            lines = ({"id": item.problem.id, "grades": [grade.to_json() for grade in item.grades]} for item in scored)
            write_jsonl(self._file("grades", task), lines)
            old = self.summary()
            self._write_summary(old.tasks | {task: summary}, old.pools)

    def publish_pools(self, compute: Callable[[], dict[str, PoolSummary]]) -> None:
        with self._editing():
            self._write_summary(self.summary().tasks, compute())

    @contextmanager
    def generating(self, writer: str) -> Iterator[None]:
        """Be the only job generating this part. A second one waits, then finds the work done."""
        with locked(self.path / f".{writer}.lock", f"Waiting for another job that is generating into {self.path}."):
            yield

    def adopt_verdicts(self, other: Path) -> None:
        """Copy another run's judge replies and batch jobs, so that regrading its responses does not pay again."""
        for source in other.rglob("*.json*"):
            target = self.verdicts / source.relative_to(other)
            if not target.exists():
                with source.open("rb") as original, replacing(target) as copy:
                    shutil.copyfileobj(original, copy)

    def _register(self, task: str, record: TaskRecord, problems: Sequence[Problem]) -> None:
        self.require_same(task, record.generation)
        summary = self.summary()
        if task in summary.tasks:
            pools = {name: pool for name, pool in summary.pools.items() if task not in pool.tasks}
            self._write_summary({name: kept for name, kept in summary.tasks.items() if name != task}, pools)
        old = self.manifest()
        if (before := old.tasks.get(task)) and before.generation == record.generation:
            # Each shard sees only its own prompts.
            opened = before.open_reasoning if record.open_reasoning is None else record.open_reasoning
            notes = sorted({*before.notes, *record.notes})
            record = record.model_copy(update={"notes": notes, "open_reasoning": opened})
        write_jsonl(self._file("problems", task), (problem.to_json() for problem in problems))
        manifest = Manifest(versions=old.versions | _versions(), tasks=old.tasks | {task: record})
        write_json(self.path / MANIFEST, manifest.model_dump(mode="json"))

    def _write_summary(self, tasks: dict[str, TaskSummary], pools: dict[str, PoolSummary]) -> None:
        write_json(self.path / "summary.json", Summary(tasks=tasks, pools=pools).model_dump(mode="json"))

    def _file(self, kind: str, task: str) -> Path:
        return self.path / kind / f"{task}.jsonl"

    @contextmanager
    def _editing(self) -> Iterator[None]:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with locked(self.path / ".manifest.lock"):
                yield
        except OSError as error:
            raise RunError(f"Cannot write to the run_dir {self.path}: {error.strerror or error}.") from error


@cache
def _versions() -> dict[str, str]:
    found = {}
    for library in _LIBRARIES:
        try:
            found[library] = version(library)
        except PackageNotFoundError:
            continue
    return found


def _read_record(path: Path, kind: type[_Stored]) -> _Stored:
    if not path.is_file():
        return kind()
    try:
        stored = json.loads(path.read_bytes())
        require_format(stored.get("format") if isinstance(stored, dict) else None, path)
        return kind.model_validate(stored)
    except (OSError, ValueError) as error:
        raise RunError(f"{path} is damaged: {' '.join(str(error).split())[:200]}") from error


def _read_lines(path: Path, build: Callable[[Any], _Item]) -> list[_Item]:
    items: list[_Item] = []
    try:
        with path.open("rb") as file:
            items.extend(build(json.loads(line)) for line in file)
    except OSError as error:
        raise RunError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise RunError(f"{path}, line {len(items) + 1} is damaged.") from error
    return items
