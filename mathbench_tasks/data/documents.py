r"""Strict JSON and YAML. What a lenient parser would quietly change is refused: a repeated key, and `"\frac"`."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

import yaml

from mathbench_tasks.data.backslashes import DOUBLE_IT, lost_backslash
from mathbench_tasks.errors import OptionError

SIZE_LIMIT = 16 << 20
DEPTH_LIMIT = 64
VALUES_LIMIT = 1_000_000
"""Of one YAML document, with its aliases written out."""


def open_text(path: Path) -> TextIO:
    """UTF-8, UTF-16 or UTF-32, as JSON allows. Reading anything else raises UnicodeError."""
    with path.open("rb") as file:
        return path.open(encoding=json.detect_encoding(file.read(4)))


def parse_json(text: str) -> Any:
    """Raises ValueError with the cause. A decimal that a float would change, such as 0.10, stays text."""
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def number_or_text(text: str) -> int | float | str:
    """The number, if it prints as it was written."""
    for kind in (int, float):
        try:
            if abs(number := kind(text)) < 2**53 and str(number) == text:
                return number
        except ValueError:
            continue
    return text


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(value := dict(pairs)) < len(pairs):
        raise ValueError(f'the key "{Counter(key for key, _ in pairs).most_common(1)[0][0]}" is there twice')
    return value


_DECODER = json.JSONDecoder(parse_float=number_or_text, object_pairs_hook=_unique)


def check_value(value: Any, place: str, depth: int = 0) -> None:
    """For settings that someone else has parsed, such as lm-eval's `--metadata`."""
    if depth > DEPTH_LIMIT:
        raise OptionError(f"{place[:60]}...: nested deeper than the limit of {DEPTH_LIMIT} levels.")
    if isinstance(value, str) and (cause := lost_backslash(value)):
        raise OptionError(f"{place}: {cause}. {DOUBLE_IT}.")
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            check_value(item, f"{place}.{key}", depth + 1)


def read_text(path: Path) -> str:
    """A config, a task file or a prompt."""
    try:
        if path.stat().st_size > SIZE_LIMIT:
            raise OptionError(f"{path} is over the size limit of {SIZE_LIMIT >> 20} MiB.")
        with open_text(path) as file:
            return file.read()
    except OSError as error:
        raise OptionError(f"Cannot read {path}: {error.strerror or error}.") from error
    except UnicodeError:
        raise OptionError(f"Cannot read {path}: the encoding is not UTF-8. Save the file as UTF-8.") from None


def read_yaml(path: Path, loader: type[yaml.SafeLoader] = yaml.SafeLoader, *, strict: bool = True) -> Any:
    """Without `strict` only the limits hold, for a file that may turn out to be none of our business."""
    text = read_text(path)
    try:
        _inspect(yaml.parse(text, loader), strict)
        return yaml.load(text, loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        advice = f" {DOUBLE_IT}, or use single quotes." if re.search("escape|backslash|hexadec", str(error)) else ""
        raise OptionError(f"{path}{line}: {' '.join(filter(None, [error.context, error.problem]))}.{advice}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise OptionError(f"{path}: {' '.join(str(error).split())}.") from None


@dataclass
class _Collection:
    """A list or a mapping whose end has not been read yet."""

    anchor: str | None
    is_mapping: bool
    values_before: int
    items: int = 0
    key_lines: dict[str, int] = field(default_factory=dict)


def _inspect(events: Iterable[yaml.Event], strict: bool) -> None:
    """Reads events, not nodes, so that a huge document is refused before anything recurses into it."""
    inside: list[_Collection] = []
    sizes: dict[str | None, int] = {}
    values = 0
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            ended = inside.pop()
            sizes[ended.anchor] = values - ended.values_before
        if not isinstance(event, yaml.NodeEvent):
            continue
        if strict:
            _check_node(event, inside[-1] if inside else None)
        if isinstance(event, yaml.CollectionStartEvent):
            inside.append(_Collection(event.anchor, isinstance(event, yaml.MappingStartEvent), values))
            sizes[event.anchor] = VALUES_LIMIT  # an alias inside its own anchor never ends
        values += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(inside) > DEPTH_LIMIT:
            raise _fault(event, f"nested deeper than the limit of {DEPTH_LIMIT} levels")
        if values > VALUES_LIMIT:
            raise _fault(event, f"more than the limit of {VALUES_LIMIT:,} values, with its aliases written out")


def _check_node(event: yaml.NodeEvent, parent: _Collection | None) -> None:
    if isinstance(event, yaml.ScalarEvent):
        if event.style == '"' and (cause := lost_backslash(event.value)):
            raise _fault(event, cause)
        if parent and parent.is_mapping and parent.items % 2 == 0 and event.value != "<<" and event.start_mark:
            if first := parent.key_lines.get(event.value):
                raise _fault(event, f'the key "{event.value}" is there twice, first in line {first}')
            parent.key_lines[event.value] = event.start_mark.line + 1
    if parent:
        parent.items += 1


def _fault(event: yaml.Event, cause: str) -> yaml.MarkedYAMLError:
    mark: Any = event.start_mark
    return yaml.MarkedYAMLError(problem=cause, problem_mark=mark)
