"""Our tasks and groups, read from the same YAMLs as the harness reads, without its slow start."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from mathbench_tasks.errors import OptionError
from mathbench_tasks.options import Options
from mathbench_tasks.paths import include_path
from mathbench_tasks.runs.stored_code import suite_class
from mathbench_tasks.suites.common.suite import Suite


class _Loader(yaml.SafeLoader):
    """Leaves each `!function` as its dotted name."""


_Loader.add_constructor("!function", lambda _, node: node.value)


@dataclass(frozen=True)
class Catalog:
    tasks: Mapping[str, Mapping[str, Any]]
    groups: Mapping[str, list[str]]

    def members(self, name: str) -> list[str]:
        """Our tasks that a task name, group name or wildcard stands for."""
        if name in self.groups:
            return list(dict.fromkeys(task for member in self.groups[name] for task in self.members(member)))
        groups = (task for group in self.groups if fnmatchcase(group, name) for task in self.members(group))
        return list(dict.fromkeys([*(task for task in self.tasks if fnmatchcase(task, name)), *groups]))

    def expand(self, names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(task for name in names for task in self.members(name)))

    def suite(self, task: str, options: Options) -> Suite:
        spec = self.tasks[task]
        return suite_class(spec["suite"])(task, options, spec.get("dataset_name"))


@cache
def catalog(*extra: Path) -> Catalog:
    """The built-in tasks, and any under `extra` that name a suite."""
    tasks, groups = {}, {}
    for folder in dict.fromkeys((include_path(), *extra)):
        for path in sorted(folder.rglob("*.yaml")):
            config = _load(path)
            if isinstance(config.get("group"), str) and isinstance(config.get("task"), list):
                groups[config["group"]] = [member for member in config["task"] if isinstance(member, str)]
            elif "suite" in config and isinstance(config.get("task"), str):
                tasks[config["task"]] = config
    return Catalog(tasks, groups)


def _load(path: Path) -> dict[str, Any]:
    try:
        config = yaml.load(path.read_bytes(), _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise OptionError(f"Cannot read the task file {path}: {' '.join(str(error).split())}") from error
    if not isinstance(config, dict):
        return {}
    includes = config.pop("include", [])
    inherited = [_load(path.parent / name) for name in ([includes] if isinstance(includes, str) else includes)]
    return {key: value for layer in (*inherited, config) for key, value in layer.items()}
