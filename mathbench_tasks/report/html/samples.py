"""The sample browser's data: a short index, and one compressed packet a problem that is opened only when shown."""

import json
import zlib
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from mathbench_tasks.answers import final_text
from mathbench_tasks.items import Grade, Problem, Scored, Status
from mathbench_tasks.report.html.mathematics import Passage, Typesetter
from mathbench_tasks.runs.run import Run, TaskRun
from mathbench_tasks.runs.stored_code import recorded_suite

FLIP = 0.5
"""How far a problem's mean score must move between two runs to count as flipped."""
_PREVIEW = 60


@dataclass(frozen=True)
class Listing:
    """One problem of one run. Its place among the listings is the number of its packet."""

    run: int
    task: TaskRun
    item: Scored
    withheld: bool

    @property
    def key(self) -> tuple[str, str, str]:
        return self.task.name, self.item.problem.id, self.item.problem.statement

    @property
    def score(self) -> float:
        return fmean(grade.score for grade in self.item.grades)


def listings(runs: Sequence[Run], *, include_confidential: bool) -> list[Listing]:
    found = []
    for number, run in enumerate(runs):
        for task in run.tasks.values():
            withheld = recorded_suite(task.name, task.record).confidential and not include_confidential
            found += [Listing(number, task, item, withheld) for item in task.scored]
    return found


def index(listed: Sequence[Listing]) -> list[dict[str, Any]]:
    alike: dict[tuple[str, str, str], list[int]] = {}
    for place, listing in enumerate(listed):
        alike.setdefault(listing.key, []).append(place)
    scores = [listing.score for listing in listed]
    entries = []
    for place, listing in enumerate(listed):
        others = [other for other in alike[listing.key] if other != place]
        flipped = any(abs(scores[other] - scores[place]) >= FLIP - 1e-9 for other in others)
        samples = [
            [grade.verdict, (grade.extracted or "")[:_PREVIEW], _marks(grade, flipped)] for grade in listing.item.grades
        ]
        names = {"run": listing.run, "task": listing.task.name, "id": listing.item.problem.id}
        entries.append({**names, "score": round(scores[place], 3), "others": others, "samples": samples})
    return entries


def _marks(grade: Grade, flipped: bool) -> list[str]:
    marks = {
        "wrong": grade.score < 1,
        "undecided": grade.status is Status.UNDECIDED,
        "unfinished": grade.status is Status.UNFINISHED,
        "unanswered": grade.status in (Status.EMPTY, Status.NO_ANSWER),
        "flipped": flipped,
        "disputed": grade.disputed,
    }
    return [name for name, applies in marks.items() if applies]


def packets(listed: Sequence[Listing]) -> Iterator[str]:
    for listing in listed:
        yield b64encode(zlib.compress(json.dumps(_contents(listing), separators=(",", ":")).encode(), 4)).decode()


def _contents(listing: Listing) -> dict[str, Any]:
    task, problem = listing.task, listing.item.problem
    if listing.withheld:
        return {"withheld": True, "tags": dict(problem.tags), "samples": [{} for _ in listing.item.grades]}
    typesetter = Typesetter()
    shows_a_proof = recorded_suite(task.name, task.record).tests_a_grader
    return {
        "tags": dict(problem.tags),
        "statement": typesetter.passage(problem.statement),
        "prompt": typesetter.passage(problem.prompt) if shows_a_proof else None,
        "gold": typesetter.answer(problem.gold),
        "longGold": len(problem.gold) > 300,
        "samples": [
            {**_response(task, problem, number, typesetter), **_grade(task, grade, typesetter)}
            for number, grade in enumerate(listing.item.grades)
        ],
        "formulas": typesetter.formulas,
    }


def _response(task: TaskRun, problem: Problem, number: int, typesetter: Typesetter) -> dict[str, Passage | None]:
    """The whole response, cut where its final text starts."""
    if (response := task.response(problem, number)) is None:
        return {"final": ["(This response is no longer in the run folder.)"]}
    text, end = response.text, task.record.reasoning_end
    opened = bool(task.summary and task.summary.grading.open_reasoning)
    final = final_text(text.replace(end, "</think>") if end else text, opened=opened)
    start = max(text.rfind(final), 0) if final else len(text)
    parts = {"reasoning": text[:start].strip(), "final": text[start:].strip()}
    return {name: typesetter.passage(part) if part else None for name, part in parts.items()}


def _grade(task: TaskRun, grade: Grade, typesetter: Typesetter) -> dict[str, Any]:
    votes = []
    for vote in grade.votes:
        reply = task.judge_reply(vote.key)
        words = typesetter.passage("(The reply is in the run folder, which is not here.)" if reply is None else reply)
        votes.append({"judge": vote.judge, "verdict": vote.verdict, "accepts": vote.value == 1, "reply": words})
    extracted = typesetter.answer(grade.extracted) if grade.extracted else None
    return {"extracted": extracted, "reason": grade.reason, "route": grade.route, "votes": votes}
