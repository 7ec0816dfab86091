"""Lists what is public. `python -m tests.released.surface` prints the list that is stored with each release."""

import inspect
import json
import pkgutil
from enum import Enum
from importlib import import_module

from lm_eval.tasks import TaskManager

from mathbench_judges import JudgeConfig
from mathbench_tasks.cli import mathbench
from mathbench_tasks.options import Options
from mathbench_tasks.paths import include_path
from mathbench_tasks.suites.common.roles import ROLES
from mathbench_tasks.suites.common.suite import Suite

EXPORTING = ("mathbench_tasks", "mathbench_tasks.answers", "mathbench_tasks.rewards", "mathbench_judges")
DOCUMENTED = (
    "data.dataset.Schema", "data.sources.HubFile", "errors.MathbenchError", "items.Problem", "items.Grade",
    "FinalAnswerTask", "ProofTask", "paths.include_path", "suites.common.final_answers.gold_of",
    "suites.common.roles.Role", "suites.common.suite.Reading", "suites.common.suite.as_hook",
)  # fmt: skip


def public_objects():
    for name in EXPORTING:
        module = import_module(name)
        yield from ((f"{name}.{member}", getattr(module, member)) for member in module.__all__)
    for dotted in DOCUMENTED:
        yield f"mathbench_tasks.{dotted}", pkgutil.resolve_name(f"mathbench_tasks.{dotted}")
    suites = import_module("mathbench_tasks.suites")
    for found in pkgutil.walk_packages(suites.__path__, f"{suites.__name__}."):
        for member, value in vars(import_module(found.name)).items():
            is_suite = isinstance(value, type) and issubclass(value, Suite) and value.__module__ == found.name
            if (is_suite or member.startswith("process_")) and not member.startswith("_"):
                yield f"{found.name}.{member}", value


def parts_of(value):
    """Each argument, with its position if it can be given by position, and each member."""
    if isinstance(value, type) and issubclass(value, Enum):
        return [f"={member.value}" for member in value]
    if not callable(value) or (isinstance(value, type) and issubclass(value, Exception)):
        return []
    arguments = [
        f"({argument.name})" if argument.kind is argument.KEYWORD_ONLY else f"({place}: {argument.name})"
        for place, argument in enumerate(inspect.signature(value).parameters.values())
    ]
    return arguments + ([f".{name}" for name in vars(value) if not name.startswith("_")] if value is Suite else [])


def surface():
    names = [name + part for name, value in public_objects() for part in ("", *parts_of(value))]
    for name, command in mathbench.commands.items():
        for flag in command.params:
            spellings = [*flag.opts, *flag.secondary_opts]
            spellings += [f"{flag.opts[-1]} {choice}" for choice in getattr(flag.type, "choices", ())]
            names += [f"mathbench {name} {spelling}" for spelling in spellings]
        names.append(f"mathbench {name}")
    names += [f"option {name}" for name in Options.model_fields]
    names += [f"judge setting {name}" for name in JudgeConfig.model_fields]
    names += [f"prompt role {name}" for name in ROLES]
    names += [f"task {name}" for name in TaskManager(include_path=include_path(), include_defaults=False).all_tasks]
    return sorted(set(names))


if __name__ == "__main__":
    print(json.dumps(surface(), indent=0))
