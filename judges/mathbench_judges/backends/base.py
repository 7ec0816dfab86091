"""The interfaces between the executor and a model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any, ClassVar

from mathbench_common.errors import CallError
from mathbench_common.replies import Reply
from mathbench_judges.config import JudgeConfig
from mathbench_judges.messages import Request


class Backend(ABC):
    """A way to reach a judge. Subclass it, and give `package.module:Class` as a judge's provider.

    The executor supplies concurrency, timeouts, retries and storage. The constructor should touch no network.
    """

    def __init__(self, config: JudgeConfig) -> None:
        self.config = config

    @abstractmethod
    async def complete(self, request: Request) -> Reply:
        """Make one attempt at one call. Raise CallError if no reply came."""

    async def check(self) -> list[str]:
        """Find out, free of charge, whether calls would work. Raise JudgeError if not, and return any warnings."""
        return []

    async def close(self) -> None:  # noqa: B027
        """Release connections."""


@dataclass(frozen=True)
class JobStatus:
    """A batch job as its provider reports it. Even a job that failed may have `files` of results."""

    state: str
    ended: bool
    files: tuple[str, ...] = ()
    over_quota: bool = False  # it was refused for its size, and a smaller one may pass


class BatchBackend(Backend):
    """A back end whose provider also runs files of requests. Each method makes one attempt."""

    max_job_requests: ClassVar[int]
    max_job_bytes: ClassVar[int]

    @abstractmethod
    def batch_line(self, request: Request) -> dict[str, Any]:
        """A line of the input file."""

    @abstractmethod
    def batch_result(self, line: dict[str, Any]) -> tuple[str, Reply | CallError]:
        """The key and outcome in a line of a result file."""

    @abstractmethod
    async def upload(self, file: IO[bytes], name: str) -> str:
        """Upload an input file and return its id."""

    @abstractmethod
    async def create_job(self, file_id: str, name: str) -> str:
        """Start a job and return its id. Doing this twice is paid for twice."""

    @abstractmethod
    async def find_job(self, file_id: str, name: str) -> str | None:
        """The id of the job that `create_job` made for these arguments, if it made one."""

    @abstractmethod
    async def job_status(self, job_id: str) -> JobStatus: ...

    @abstractmethod
    async def download(self, file_id: str, into: IO[bytes]) -> None: ...


class LocalBackend(ABC):
    """A model in this process."""

    default_batch_size: ClassVar[int]

    def __init__(self, config: JudgeConfig) -> None:
        self.config = config

    @abstractmethod
    def check(self, *, online: bool) -> list[str]:
        """Like `Backend.check`, without loading weights."""

    @abstractmethod
    def load(self) -> None: ...

    @abstractmethod
    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[str, Reply | CallError]]:
        """Yield each request's key and outcome as soon as it is known."""

    @abstractmethod
    def unload(self) -> None:
        """Give the model's memory back, also after a `load` that failed."""
