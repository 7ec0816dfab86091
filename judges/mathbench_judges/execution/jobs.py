"""Batch jobs on disk. A job is written down before it is created, so that no crash can orphan it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from mathbench_common.errors import JudgeError
from mathbench_common.files import write_json
from mathbench_judges.store import FORMAT, require_format


@dataclass(frozen=True)
class Job:
    name: str  # unique, and known to the provider, so the job can be found without its id
    keys: tuple[str, ...]
    file_id: str
    id: str | None = None  # None until the provider has confirmed the job
    outcome: str | None = None  # None while it may still bring replies


class JobLog:
    """One JSON file a job, replaced atomically."""

    def __init__(self, store_folder: Path) -> None:
        self._folder = store_folder / "jobs"

    def path(self, job: Job) -> Path:
        return self._folder / f"{job.name}.json"

    def open_jobs(self) -> list[Job]:
        jobs = map(_read, sorted(self._folder.glob("*.json")))
        return [job for job in jobs if job.outcome is None]

    def save(self, job: Job) -> Job:
        write_json(self.path(job), {"format": FORMAT, **asdict(job)})
        return job

    def forget(self, job: Job) -> None:
        """Drop a job that is known never to have been created."""
        self.path(job).unlink(missing_ok=True)


def _read(path: Path) -> Job:
    try:
        record = json.loads(path.read_bytes())
        require_format(record, path)
        return Job(record["name"], tuple(record["keys"]), record["file_id"], record["id"], record["outcome"])
    except (ValueError, KeyError, TypeError):
        raise JudgeError(f"{path} is damaged; delete it to send that batch job's requests again") from None
