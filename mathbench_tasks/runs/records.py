"""What a run's manifest and summary hold. These are stored, so a field may be added but never changed."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict

from mathbench_common.files import digest
from mathbench_tasks.items import DataRecord

FORMAT = 1

REPLAYED = "responses"
"""The `kind` of a model known only by a file of its responses."""
JUDGE = "judge"
"""The `kind` of a judge that stands in as the model under test."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, protected_namespaces=())


class Model(Record):
    name: str
    kind: str
    """The harness's `--model`, or REPLAYED, or JUDGE."""
    args: dict[str, Any] = {}
    """Those that decide what it writes, with no keys."""
    weights: str | None = None
    """A Hub commit, or a fingerprint of local weights."""

    def differences(self, other: "Model") -> Iterator[str]:
        yield from _differences("model ", {"type": self.kind, **self.args}, {"type": other.kind, **other.args})
        if self.weights and other.weights and self.weights != other.weights:
            yield "the model's weights have changed"


class GenerationSettings(Record):
    """Everything but the prompt that decides what a response is a draw from."""

    model: Model
    kwargs: dict[str, Any] = {}
    chat_template: bool = False
    system_instruction: str | None = None
    seed: int | None = None
    image_limit: int | None = None
    """Set if `drop_images` withheld images from the model."""

    @property
    def fingerprint(self) -> str:
        model = self.model
        settings = [self.kwargs, self.chat_template, self.system_instruction, self.seed, self.image_limit]
        return digest([model.kind, model.args, model.weights, *settings])[:16]

    def differences(self, other: "GenerationSettings") -> Iterator[str]:
        yield from self.model.differences(other.model)
        yield from _differences("", self.kwargs, other.kwargs)
        flags = {"chat_template", "system_instruction", "seed", "image_limit"}
        yield from _differences("", self.model_dump(include=flags), other.model_dump(include=flags))


def _differences(prefix: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            yield f"{prefix}{name} was {old.get(name)!r} and is now {new.get(name)!r}"


class PromptRecord(Record):
    role: str
    origin: str
    sha256: str


class Usage(Record):
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """US dollars, or None if a price is unknown."""
    model_versions: list[str]


class TaskRecord(Record):
    """What was asked of the model for one task."""

    suite: str
    subset: str | None = None
    generation: GenerationSettings
    prompt: PromptRecord
    data: DataRecord
    problems: int
    """How many of the data's rows the run covers."""
    samples: int
    fewer_samples: dict[str, int] = {}
    """The problems to which a `responses` file gave fewer than `samples`."""
    options: dict[str, Any]
    open_reasoning: bool | None = None
    """Whether the prompt ends inside the reasoning. None if the prompt was not seen."""
    reasoning_end: str | None = None
    """The harness's `think_end_token`."""
    shards: int | None = None
    judge: dict[str, Any] | None = None
    """For a JUDGE model, its settings."""
    usage: Usage | None = None
    """For a JUDGE model, what its replies cost."""
    notes: list[str] = []
    """What a reader should know before comparing the score."""

    @property
    def partial(self) -> bool:
        return self.problems < self.data.rows

    def samples_of(self, problem_id: str) -> int:
        return self.fewer_samples.get(problem_id, self.samples)


class Manifest(Record):
    format: int = FORMAT
    versions: dict[str, str] = {}
    tasks: dict[str, TaskRecord] = {}


class Grading(Record):
    """Everything that decides a grade, given the problem and the response."""

    version: int
    settings: dict[str, Any]
    open_reasoning: bool
    judges: dict[str, dict[str, Any]] = {}
    """By label, the settings that decide a verdict."""
    judgments: int | None = None
    aggregate: str | None = None
    early_stop: bool = False
    prompt: PromptRecord | None = None


class JudgeSummary(Record):
    metrics: dict[str, float]
    """The headline, had this judge ruled alone. Empty after an early stop, when it may not have seen everything."""
    valid_rate: float | None
    usage: Usage


class Scores(Record):
    problems: int
    metrics: dict[str, float]
    stderr: dict[str, float]


Breakdowns = dict[str, dict[str, Scores]]
"""By tag, then by the tag's value."""


class TaskSummary(Scores):
    headline: list[str]
    by_sample: list[float]
    """The mean score of every problem's first sample, then of the second, and so on."""
    spread: float | None
    """The standard deviation of `by_sample`."""
    breakdowns: Breakdowns
    grading: Grading
    judges: dict[str, JudgeSummary] = {}
    confusion: dict[str, dict[str, int]] | None = None
    """For a grader: by true class, then by predicted class or "unreadable"."""
    notes: list[str] = []


class PoolSummary(Scores):
    """A micro-average over the problems of several tasks."""

    tasks: list[str]
    breakdowns: Breakdowns


class Summary(Record):
    format: int = FORMAT
    tasks: dict[str, TaskSummary] = {}
    pools: dict[str, PoolSummary] = {}
