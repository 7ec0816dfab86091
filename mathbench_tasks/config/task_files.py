"""Reading one task YAML as lm-eval does, with `include` and `!function`.

lm-eval's own loader would do, but importing it imports `datasets` and takes seconds, and it lets a repeated key pass.
"""

from collections.abc import Mapping
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from mathbench_tasks.data.documents import DEPTH_LIMIT, read_yaml
from mathbench_tasks.errors import OptionError
from mathbench_tasks.paths import include_path
from mathbench_tasks.runs.stored_code import load_object

BASE_FILES = {"FinalAnswerTask": "_final_answer.yaml", "ProofTask": "_proof.yaml"}
"""Naming one of these classes includes its file, which lm-eval's `include` can reach only by a machine's own path."""


class FunctionName(str):
    """What a `!function` names, not imported yet."""

    __slots__ = ()


def read_task_file(path: Path, *, strict: bool = True, _including: tuple[Path, ...] = ()) -> dict[str, Any]:
    """Its keys over those of the files that it includes."""
    if (path := path.resolve()) in _including or len(_including) > DEPTH_LIMIT:
        raise OptionError(f"{path} includes itself, or is included over {DEPTH_LIMIT} levels deep.")
    config = own_keys(path, strict=strict)
    names = config.pop("include", [])
    merged: dict[str, Any] = {}
    for name in names if isinstance(names, list) else [names]:
        if not (included := path.parent / str(name)).is_file():
            raise OptionError(f"{path} includes {included}, which does not exist. {_include_advice(included.name)}")
        merged |= read_task_file(included, strict=strict, _including=(*_including, path))
    return merged | config


def _include_advice(name: str) -> str:
    for kind, file in BASE_FILES.items():
        if file == name:
            return (
                f"Ours is {include_path() / file}. Or replace the line with `class: !function mathbench_tasks.{kind}`."
            )
    return "The path is taken from the folder of the file that holds it."


def own_keys(path: Path, *, strict: bool) -> dict[str, Any]:
    """Without those of the files that it includes."""
    try:
        stat = path.stat()
    except OSError as error:
        raise OptionError(f"Cannot read {path}: {error.strerror}.") from error
    return deepcopy(_parsed(path, stat.st_mtime_ns, stat.st_size, strict))


@lru_cache(maxsize=256)
def _parsed(path: Path, _modified: int, _size: int, strict: bool) -> dict[str, Any]:
    class Loader(yaml.SafeLoader):
        pass

    def function(_: Loader, node: yaml.Node) -> FunctionName:
        module, _dot, name = str(node.value).rpartition(".")
        beside = path.parent / module.replace(".", "/")
        return FunctionName(f"{beside}.{name}" if Path(f"{beside}.py").is_file() else node.value)

    Loader.add_constructor("!function", function)
    if not isinstance(config := read_yaml(path, Loader, strict=strict), dict):
        raise OptionError(f"{path} must be a mapping of keys, such as `task: NAME`.")
    return config


def base_file(config: Mapping[str, Any]) -> Path | None:
    """The file that the config's `class` stands for, if any."""
    kind = config.get("class")
    dotted = f"{kind.__module__}.{kind.__name__}" if isinstance(kind, type) else str(kind)
    file = BASE_FILES.get(dotted.rpartition(".")[2]) if dotted.startswith("mathbench_tasks.") else None
    return include_path() / file if file else None


def with_base(config: Mapping[str, Any]) -> dict[str, Any]:
    return (read_task_file(base) if (base := base_file(config)) else {}) | dict(config)


def with_functions(config: Mapping[str, Any]) -> dict[str, Any]:
    """With each `!function` imported, except `class`, which would import lm-eval."""

    def imported(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: imported(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(imported, value))
        return load_object(value) if isinstance(value, FunctionName) else value

    return {key: value if key == "class" else imported(value) for key, value in config.items()}
