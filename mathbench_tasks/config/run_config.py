"""The YAML that `lm_eval run --config` takes, as our commands need it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from mathbench_common.redaction import redact
from mathbench_tasks.config.catalog import Catalog, catalog
from mathbench_tasks.config.identity import describe_model, sampling_settings
from mathbench_tasks.config.settings import KEY, check_metadata, options_for
from mathbench_tasks.config.task_plan import TaskPlan
from mathbench_tasks.runs.records import GenerationSettings
from mathbench_tasks.suites.common.suite import Suite


@dataclass(frozen=True)
class RunConfig:
    path: Path
    written: Mapping[str, Any]
    """The file's own keys, with no defaults."""
    model: str
    model_args: Mapping[str, Any]
    tasks: Sequence[str]
    include_paths: Sequence[Path]
    limit: float | None
    samples: Mapping[str, Sequence[int]]
    gen_kwargs: Mapping[str, Any]
    chat_template: bool
    system_instruction: str | None
    seed: int | None
    metadata: Mapping[str, Any]

    @property
    def catalog(self) -> Catalog:
        return catalog(*self.include_paths)

    @property
    def other_tasks(self) -> list[str]:
        """The names that are not ours."""
        return [name for name in self.tasks if not self.catalog.members(name)]

    @property
    def names_a_model(self) -> bool:
        return bool(self.model_args) or self.written.get("model", "dummy") != "dummy"

    def with_options(self, options: Mapping[str, Any]) -> Self:
        """With these options for every task, whatever the file says."""
        own = self.metadata.get(KEY) or {}
        overrides = {
            task: {name: value for name, value in given.items() if name not in options}
            for task, given in own.get("tasks", {}).items()
        }
        changed = {**own, **options} | ({"tasks": overrides} if overrides else {})
        return replace(self, metadata={**self.metadata, KEY: changed})

    def suites(self) -> list[Suite]:
        names = self.catalog.expand(self.tasks)
        check_metadata(self.metadata, names)
        return [self.catalog.suite(name, options_for(name, self.metadata)) for name in names]

    def plans(self) -> list[TaskPlan]:
        return [TaskPlan.load(suite).narrowed(self.limit, self.samples.get(suite.task)) for suite in self.suites()]

    def generation(self, suite: Suite) -> GenerationSettings:
        """What `lm_eval` would record, as far as it is known without loading the model."""
        kwargs = sampling_settings({**self.catalog.tasks[suite.task]["generation_kwargs"], **self.gen_kwargs})
        return GenerationSettings(
            model=describe_model(self.model, self.model_args, suite.options.model_name),
            kwargs=redact(kwargs),
            chat_template=self.chat_template,
            system_instruction=self.system_instruction,
            seed=self.seed,
        )
