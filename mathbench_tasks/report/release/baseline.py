"""Finding the run that `--baseline` names."""

from collections.abc import Sequence
from pathlib import Path

from mathbench_tasks.errors import OptionError, suggest
from mathbench_tasks.report.naming import named_runs
from mathbench_tasks.runs.reader import open_run
from mathbench_tasks.runs.run import Run


def with_baseline(paths: Sequence[Path], baseline: str | None) -> tuple[list[Run], int]:
    """The runs, and the baseline's place among them. A baseline that `paths` do not hold is put first."""
    runs = named_runs(paths)
    names = [run.name for run in runs]
    if baseline is None:
        return runs, 0
    path = Path(baseline).expanduser()
    if path.exists():
        wanted = open_run(path)
        places = [place for place, run in enumerate(runs) if run.path.resolve() == wanted.path.resolve()]
        # Results files of several models can share a folder.
        places = [place for place in places if len(places) == 1 or runs[place].stock == wanted.stock]
        return (runs, places[0]) if places else (named_runs([path, *paths]), 0)
    if baseline not in names:
        raise OptionError(
            f'--baseline "{baseline}" is neither a path nor the name of a run. {suggest(baseline, names)}'
        )
    return runs, names.index(baseline)
