"""Fetching every file that some tasks can need, for a machine that will have no internet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mathbench_tasks.config.catalog import catalog
from mathbench_tasks.data.sources import PackagedFile, Source, data_dir
from mathbench_tasks.errors import DataError, OptionError, suggest
from mathbench_tasks.options import Options


@dataclass(frozen=True)
class Fetched:
    name: str
    path: Path | None = None
    error: str | None = None


def prefetch(names: Sequence[str], folder: Path | None, *, prompts: bool) -> Iterator[Fetched]:
    """One file that fails, such as a gated one, does not keep the rest from being fetched."""
    folder = folder or data_dir()
    for source in _sources(names, prompts):
        try:
            yield Fetched(source.name, source.save(folder) if folder else source.find())
        except DataError as error:
            yield Fetched(source.name, error=str(error))


def _sources(names: Sequence[str], prompts: bool) -> list[Source]:
    known = catalog()
    for name in names:
        if not known.members(name):
            raise OptionError(f'Unknown task "{name}". {suggest(name, [*known.tasks, *known.groups])}')
    sources: list[Source] = []
    for task in known.expand(names):
        suite = known.suite(task, Options())
        roles = (suite.solver_role, suite.judge_role) if prompts else ()
        sources += [suite.source, *(role.published for role in roles if role and role.published)]
    return [source for source in dict.fromkeys(sources) if not isinstance(source, PackagedFile)]
