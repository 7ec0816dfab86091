"""The `gate` option: what a run is compared with, and how much worse it may be. docs/ci.md describes each key."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

UserPath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Points = Annotated[float, Field(ge=0, le=100, strict=True)]


class GateRule(BaseModel):
    """What one task is held to."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    tolerance: Points | None = None
    metrics: tuple[str, ...] = ()
    """In place of the task's headline."""
    max_truncation_rise: Points | None = None
    max_token_rise: Annotated[float, Field(ge=0, strict=True, allow_inf_nan=False)] | None = None
    """In percent of the baseline's mean."""
    required: bool = False
    advisory: bool = False

    @model_validator(mode="after")
    def _one_role(self) -> Self:
        if self.required and self.advisory:
            raise ValueError("a task cannot be both required and advisory")
        return self

    def overridden(self, other: "GateRule") -> "GateRule":
        """With the keys that `other` sets. Making a task required or advisory takes the other role from it."""
        roles: dict[str, Any] = {"required": False, "advisory": False} if other.required or other.advisory else {}
        given = other.model_dump(include=set(GateRule.model_fields), exclude_unset=True)
        return self.model_copy(update=roles | given)


class GatePolicy(GateRule):
    baseline: UserPath | None = None
    """With one, `lm_eval` stops generating once the comparison is decided."""
    tasks: dict[str, GateRule] = Field(default_factory=dict)
    """By the name of a task, pool or group, or by a wildcard."""

    def rule(self, task: str, members: Callable[[str], list[str]]) -> GateRule:
        """The shared keys, overridden by each entry that covers the task in the order written, then by its own."""
        rule = GateRule().overridden(self)
        for name in sorted(self.tasks, key=lambda name: name == task):
            if fnmatchcase(task, name) or task in members(name):
                rule = rule.overridden(self.tasks[name])
        return rule
