"""The `gate` option: what a run is compared with, and how much worse it may be."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

UserPath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class GatePolicy(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    baseline: UserPath
    tolerance: Annotated[float, Field(ge=0, le=100)]
