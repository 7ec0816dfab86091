"""Opening the runs that a command names, each under a name of its own."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from mathbench_tasks.runs.reader import open_runs
from mathbench_tasks.runs.run import Run


def named_runs(paths: Iterable[Path]) -> list[Run]:
    """In the order of `paths`, and under one path in natural order. A run that is named twice counts once."""
    runs = {
        (run.path.resolve(), path.name if path.suffix == ".json" else ""): run
        for path in paths
        for run in in_natural_order(open_runs(path))
    }
    return distinctly_named(list(runs.values()))


def in_meant_order(paths: Sequence[Path]) -> list[Path]:
    """As given, but for paths that differ only in their numbers and stand as a shell expands `ckpt-*`.

    Those take their places in natural order. Any other order was typed on purpose.
    """
    series = defaultdict(list)
    for place, path in enumerate(paths):
        series[re.sub(r"[0-9]+", "0", str(path))].append(place)
    ordered = list(paths)
    for places in series.values():
        names = [str(paths[place]) for place in places]
        # Most locales sort as if there were no punctuation.
        if names in (sorted(names), sorted(names, key=lambda name: re.sub(r"[\W_]", "", name))):
            for place, name in zip(places, sorted(names, key=_natural), strict=True):
                ordered[place] = Path(name)
    return ordered


def distinctly_named(runs: list[Run]) -> list[Run]:
    """Checkpoints often share a model name. The last part of their paths that differs then tells them apart."""
    renamed = []
    for run in runs:
        paths = [other.path.resolve().parts for other in runs if other.name == run.name and other is not run]
        parts = run.path.resolve().parts
        unique = (parts[-n] for n in range(1, len(parts) + 1) if all(path[-n:] != parts[-n:] for path in paths))
        part = next(unique, None) if paths else None
        renamed.append(f"{run.name} ({part})" if part else run.name)
    seen: Counter[str] = Counter()
    distinct = []
    for run, name in zip(runs, renamed, strict=True):
        seen[name] += 1
        distinct.append(replace(run, name=name if seen[name] == 1 else f"{name} ({seen[name]})"))
    return distinct


def in_natural_order(runs: Iterable[Run]) -> list[Run]:
    """By name and then by path, with numbers by their value: ckpt-200 comes before ckpt-1000."""
    return sorted(runs, key=lambda run: (_natural(run.name), _natural(str(run.path))))


def _natural(text: str) -> list[str | int]:
    parts = re.split(r"([0-9]{1,99})", text.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
