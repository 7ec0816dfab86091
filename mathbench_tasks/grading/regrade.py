"""`mathbench grade`: finishing or regrading saved runs, with no solver."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mathbench_tasks.config.catalog import recorded_suite
from mathbench_tasks.config.run_config import RunConfig
from mathbench_tasks.config.settings import check_metadata, options_for
from mathbench_tasks.config.task_plan import Entry, TaskPlan
from mathbench_tasks.errors import NoScoreError, OptionError
from mathbench_tasks.grading.graders import Enrolled, can_enrol, enrol, run_graders
from mathbench_tasks.grading.grades import grade
from mathbench_tasks.options import Options
from mathbench_tasks.responses.progress import saved_record
from mathbench_tasks.responses.replay import plan_replays, replay_of
from mathbench_tasks.runs.folder import RunFolder, fresh_run_dir
from mathbench_tasks.runs.reader import open_runs, regrade_marker, regrading_folder
from mathbench_tasks.runs.records import JUDGE
from mathbench_tasks.runs.run import Run, TaskRun

# The options that shaped the prompts or chose the problems. A regrade cannot change what was asked.
_ASKED = ("data", "errata", "domain", "per_points", "seed", "split")


def regrade(path: Path, config: RunConfig | None, overrides: Mapping[str, Any]) -> list[RunFolder]:
    """Grade every run under `path` with its own options, as changed by the config's and then by `overrides`."""
    solvers: dict[RunFolder, list[Entry]] = defaultdict(list)
    graders: dict[RunFolder, list[Enrolled]] = defaultdict(list)
    outputs: set[Path] = set()
    runs = open_runs(path)
    if config:
        check_metadata(config.metadata, [task for run in runs for task in run.tasks])
    wanted = config.catalog.expand(config.tasks) if config and config.tasks else None
    for run in runs:
        for task in run.tasks.values():
            if wanted is not None and task.name not in wanted:
                continue
            if task.record.generation.model.kind == JUDGE:
                root = RunFolder(task.run_dir.parents[1])
                graders[root].append((RunFolder(task.run_dir), _entry(task, None, overrides)))
            else:
                entry = _entry(task, config, overrides)
                solvers[_home(run, task, entry)].append(entry)
                outputs.update(filter(None, [task.results_file]))
    if not solvers and not graders:
        raise OptionError(f"{path} holds none of {'the tasks in ' + str(config.path) if config else 'our tasks'}.")
    try:
        _grade_all(solvers)
    finally:
        for results_file in outputs:
            with suppress(OSError):  # a read-only output path keeps showing what it logged
                regrade_marker(results_file).touch()
    for root, enrolled in graders.items():
        run_graders(root, enrolled)
    return [*solvers, *dict.fromkeys(folder for enrolled in graders.values() for folder, _ in enrolled)]


def grade_config(config: RunConfig, overrides: Mapping[str, Any]) -> list[RunFolder]:
    """With no RUN: the config's `responses`, or the run in its `run_dir`, or else its judges as graders."""
    config = config.with_options(overrides)
    suites = config.suites()
    if not suites:
        raise OptionError(f"{config.path} names none of our tasks. Add `tasks`, or give the RUN to grade.")
    if all(suite.options.responses for suite in suites):
        return _grade_responses(config.plans())
    homes = list(dict.fromkeys(suite.options.run_dir for suite in suites))
    if all(home and RunFolder(home).exists for home in homes):
        return [folder for home in filter(None, homes) for folder in regrade(home, config, overrides)]
    if not can_enrol(suites):
        raise OptionError(
            f"There is nothing to grade: give a RUN, or set `responses` or an existing `run_dir` in {config.path}. "
            "Without these, only imo_gradingbench and advancedmath_verifier run, with each of `judges` as the grader."
        )
    root = RunFolder(homes[0] or fresh_run_dir())
    enrolled = [member for plan in config.plans() for member in enrol(root, plan)]
    run_graders(root, enrolled)
    return list(dict.fromkeys(folder for folder, _ in enrolled))


def merge_shards(config: RunConfig, shards: int) -> list[RunFolder]:
    """Grade what the config asks for, all of which its `shards` jobs must have generated."""
    folders: dict[RunFolder, list[Entry]] = defaultdict(list)
    for plan in config.plans():
        if not (run_dir := plan.suite.options.run_dir):
            raise OptionError(f"{config.path} sets no run_dir, so there are no shards to merge.")
        folder = RunFolder(run_dir)
        if not (record := saved_record(plan, config.generation(plan.suite))):
            raise NoScoreError(f"{run_dir} holds nothing of {plan.task}: shard 1/{shards} and every other is missing.")
        folders[folder].append(Entry(plan.suite, plan.inherit(record, shards=shards), plan.problems))
    return _grade_all(folders)


def _grade_all(folders: Mapping[RunFolder, Sequence[Entry]]) -> list[RunFolder]:
    for folder, entries in folders.items():
        grade(folder, entries)
    return list(folders)


def _grade_responses(plans: Sequence[TaskPlan]) -> list[RunFolder]:
    fresh = fresh_run_dir()
    folders: dict[RunFolder, list[Entry]] = defaultdict(list)
    for replay in plan_replays(plans).values():
        folder = RunFolder(replay.entry.suite.options.run_dir or fresh)
        replay.save(folder)
        folders[folder].append(replay.entry)
    return _grade_all(folders)


def _entry(task: TaskRun, config: RunConfig | None, overrides: Mapping[str, Any]) -> Entry:
    record, given = task.record, dict(task.record.options)
    suite_type = recorded_suite(task.name, record)
    if config:
        old, new = Options.parse(given), options_for(task.name, config.metadata)
        fixed = [*_ASKED, "references"] if suite_type.tests_a_grader else _ASKED
        for name in new.model_fields_set.intersection(fixed):
            if (getattr(new, name) or None) != (getattr(old, name) or None):
                raise OptionError(
                    f"{config.path} changes `{name}`, which shaped the prompts of {task.name}. To grade these "
                    "responses against other data, run lm_eval with --model dummy and the `responses` option."
                )
        changes = {name: value for name, value in new.given().items() if name not in ("run_dir", "responses")}
        # A budget belongs to the command that set it: a config without one lifts it.
        given = {name: value for name, value in given.items() if name != "max_cost"} | changes
        if new.samples and new.samples != record.samples:
            record = record.model_copy(update={"samples": new.samples, "fewer_samples": {}})
    options = Options.parse(given | dict(overrides))
    record = record.model_copy(update={"options": options.given()})
    return Entry(suite_type(task.name, options, record.subset), record, task.problems)


def _home(run: Run, task: TaskRun, entry: Entry) -> RunFolder:
    """The task's own run folder if it still holds this run, or else a new one made from the logged samples."""
    folder = RunFolder(task.run_dir)
    kept = folder.manifest().tasks.get(task.name)
    if kept and kept.generation == task.record.generation:
        return folder
    folder = regrading_folder(run.path)
    replay_of(task, entry).save(folder)
    return folder
