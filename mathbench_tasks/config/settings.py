"""From the harness's metadata to one task's options."""

import logging
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from mathbench_tasks.config.catalog import catalog
from mathbench_tasks.errors import OptionError, suggest
from mathbench_tasks.options import PROMPT_SETS, Options
from mathbench_tasks.suites.common.roles import ROLES

log = logging.getLogger(__name__)

KEY = "mathbench"
_EASILY_MISPLACED = ("samples", "run_dir", "responses", "judges", "judgments", "grader")


def options_for(task: str, metadata: Mapping[str, Any]) -> Options:
    """The shared options, overridden by those under `tasks` for a group that holds this task, then for the task."""
    given = _own_section(metadata)
    shared = {name: value for name, value in given.items() if name != "tasks"}
    _parse(shared, f"metadata.{KEY}")
    overrides = _overrides(metadata)
    for name, override in overrides.items():
        _parse(override, f"metadata.{KEY}.tasks.{name}")
    reach = {name: [name] if name == task else catalog().members(name) for name in overrides}
    for name in sorted(overrides, key=lambda name: len(reach[name]), reverse=True):
        if task in reach[name]:
            shared |= overrides[name]
    return Options.parse(shared)


def check_metadata(metadata: Mapping[str, Any], running: Iterable[str]) -> None:
    """Catch options that would be silently ignored."""
    known = {*catalog().tasks, *catalog().groups, *running}
    for name in _overrides(metadata):
        if name not in known:
            raise OptionError(f'metadata.{KEY}.tasks: unknown task "{name}". {suggest(str(name), known)}')
    if KEY not in metadata:
        if near := get_close_matches(KEY, [str(name).lower() for name in metadata], n=1, cutoff=0.85):
            raise OptionError(f'metadata: unknown key "{near[0]}". Did you mean "{KEY}"?')
        for name in _EASILY_MISPLACED:
            if name in metadata:
                log.warning("metadata.%s is ignored by mathbench, whose options go under metadata.%s.", name, KEY)


def _own_section(metadata: Mapping[str, Any]) -> Mapping[str, Any]:
    given = metadata.get(KEY) or {}
    if not isinstance(given, Mapping):
        raise OptionError(f"metadata.{KEY} must be a mapping of options, not {type(given).__name__}.")
    return given


def _overrides(metadata: Mapping[str, Any]) -> Mapping[str, Any]:
    overrides = _own_section(metadata).get("tasks") or {}
    if not isinstance(overrides, Mapping):
        raise OptionError(f"metadata.{KEY}.tasks must map task names to options.")
    return overrides


def _parse(given: Any, place: str) -> None:
    prompts = Options.parse(given, place).prompts
    for role in () if prompts in PROMPT_SETS else prompts:
        if role not in ROLES:
            raise OptionError(f'{place}.prompts: unknown role "{role}". {suggest(role, ROLES)}')
