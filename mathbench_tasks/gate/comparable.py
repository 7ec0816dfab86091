"""Whether two runs of a task measured the same thing: refusals where not, and notes on what else differs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from mathbench_common.files import digest
from mathbench_tasks.errors import some
from mathbench_tasks.items import Status
from mathbench_tasks.runs.logged import results_files
from mathbench_tasks.runs.records import TaskSummary
from mathbench_tasks.runs.run import StockTask, TaskRun
from mathbench_tasks.scores.graded import rule_of
from mathbench_tasks.scores.stock import Samples

MOST_EMPTY = 0.05
SIDES = ("BASE", "NEW")

_Key = TypeVar("_Key", str, int)
_Item = TypeVar("_Item")
_STOCK_PROMPT = ("num_fewshot", "description", "doc_to_text", "gen_prefix")


@dataclass(frozen=True)
class Findings:
    refusals: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_task(base: TaskRun, new: TaskRun) -> Findings:
    assert base.summary
    assert new.summary
    before, after = ({problem.id: problem for problem in task.problems} for task in (base, new))
    refusals = [
        *_unshared(before, after),
        *_changed("prompts", before, after, lambda problem: problem.prompt_digest),
        *_changed("golds", before, after, lambda problem: problem.gold_digest),
        *_differences(_asked(base), _asked(new)),
        *_graded_differently(base.summary, new.summary),
    ]
    notes = [*_drifted(base.summary, new.summary), *_differences(_sampling(base), _sampling(new))]
    for side, task in zip(SIDES, (base, new), strict=True):
        refusals += _too_empty(side, [grade.status is Status.EMPTY for item in task.scored for grade in item.grades])
        notes += [f"{side}: {note.rstrip('.')}" for note in (*task.record.notes, *_summary_notes(task))]
    if new.record.partial and not refusals:
        notes.append(f"both runs are partial: {new.record.problems:,} of {new.record.data.rows:,} problems")
    return Findings(refusals, notes)


def check_stock(base: StockTask, new: StockTask, base_samples: Samples, new_samples: Samples) -> Findings:
    before, after = base_samples.documents, new_samples.documents
    refusals = [
        *_unshared(before, after),
        *_changed("data", before, after, lambda document: document.doc_hash),
        *_changed("golds", before, after, lambda document: document.target_hash),
        *_differences({"the task's version": base.version}, {"the task's version": new.version}),
    ]
    notes = list(_differences(*(task.config.get("generation_kwargs") or {} for task in (base, new))))
    if reworded := list(_changed("prompts", before, after, lambda document: document.prompt_hash)):
        # A logged prompt includes the chat template, which belongs to the model and may hold the date.
        (old, old_templated), (now, now_templated) = _stock_asked(base), _stock_asked(new)
        if old == now and (old_templated or now_templated):
            notes.append("the prompts differ, as chat templates can make them; the task's prompt settings are equal")
        else:
            refusals += reworded
    for side, documents in zip(SIDES, (before, after), strict=True):
        refusals += _too_empty(side, [document.empty for document in documents.values()])
    return Findings(refusals, notes)


def _unshared(before: Mapping[_Key, object], after: Mapping[_Key, object]) -> Iterator[str]:
    for side, own, other in zip(SIDES, (before, after), (after, before), strict=True):
        if extra := [str(key) for key in own if key not in other]:
            yield f"the data differ: only {side} has {len(extra):,} of the problems ({some(extra, 3)})"


def _changed(
    what: str, before: Mapping[_Key, _Item], after: Mapping[_Key, _Item], mark: Callable[[_Item], object]
) -> Iterator[str]:
    if changed := [str(key) for key in before if key in after and mark(before[key]) != mark(after[key])]:
        yield f"the {what} differ in {len(changed):,} of the problems ({some(changed, 3)})"


def _differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    for name in dict.fromkeys([*before, *after]):
        if before.get(name) != after.get(name):
            yield f"{name} is {before.get(name)!r} in BASE and {after.get(name)!r} in NEW"


def _asked(task: TaskRun) -> dict[str, Any]:
    generation = task.record.generation
    limit = generation.image_limit if any(problem.figures for problem in task.problems) else None
    return {"the system prompt": generation.system_instruction or None, "the prompts' image limit": limit}


def _sampling(task: TaskRun) -> dict[str, Any]:
    generation = task.record.generation
    opened = task.summary and task.summary.grading.open_reasoning
    settings = {"samples": task.record.samples, "chat_template": generation.chat_template, "open_reasoning": opened}
    return settings | generation.kwargs


def _summary_notes(task: TaskRun) -> list[str]:
    return task.summary.notes if task.summary else []


def _graded_differently(base: TaskSummary, new: TaskSummary) -> Iterator[str]:
    before, after = base.grading, new.grading
    yield from _differences({"the grading version": before.version}, {"the grading version": after.version})
    yield from _differences(before.settings, after.settings)
    old, now = rule_of(before), rule_of(after)
    if old["judges"] != now["judges"]:
        if len(before.judges) == len(after.judges) == 1:
            detail = ", ".join(_differences(*before.judges.values(), *after.judges.values()))
        else:
            names = [", ".join(grading.judges) or "none" for grading in (before, after)]
            detail = "their settings changed" if names[0] == names[1] else f"{names[0]} in BASE, {names[1]} in NEW"
        yield f"the judges differ ({detail})"
    elif old["prompt"] != now["prompt"]:
        yield "the judges' prompts differ"
    elif old != now:
        yield f"the judges' rule differs ({', '.join(_differences(old, now))})"


def _drifted(base: TaskSummary, new: TaskSummary) -> Iterator[str]:
    """A service can put new weights behind an old name."""
    earlier = {digest(base.grading.judges[label]): judge.usage.model_versions for label, judge in base.judges.items()}
    for label, judge in new.judges.items():
        before, after = earlier.get(digest(new.grading.judges[label])), judge.usage.model_versions
        if before and after and before != after:
            yield (
                f"WARNING: the judge {label} answered as {', '.join(before)} in BASE and as {', '.join(after)} in NEW, "
                "so the difference may be the judge's"
            )


def _too_empty(side: str, empty: list[bool]) -> Iterator[str]:
    if sum(empty) > MOST_EMPTY * len(empty):
        yield f"{sum(empty):,} of {side}'s {len(empty):,} replies are empty, which is over {MOST_EMPTY:.0%}"


def _stock_asked(task: StockTask) -> tuple[list[Any], bool]:
    """The settings that word a stock task's prompts, and whether a chat template was applied."""
    assert task.samples_file
    found = results_files(task.samples_file.parent)
    content = next((file.content for file in found if file.samples_file(task.name) == task.samples_file), {})
    shots = content.get("config", {}).get("fewshot_seed") if task.config.get("num_fewshot") else None
    settings = [*map(task.config.get, _STOCK_PROMPT), content.get("system_instruction"), shots]
    return settings, bool(content.get("chat_template") or content.get("chat_template_sha"))
