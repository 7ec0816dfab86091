"""Compare two answers by their structure. This is what a worker process runs."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mathbench_tasks.answers.evaluation.limits import NoValueError, OutOfStepsError, allowance
from mathbench_tasks.answers.kinds.functions import renamed
from mathbench_tasks.answers.kinds.quantities import Scale
from mathbench_tasks.answers.kinds.verdict import Verdict, any_of, doubted, unsure
from mathbench_tasks.answers.kinds.wholes import Parts, compare_wholes
from mathbench_tasks.answers.reading.parts import Part, Reading
from mathbench_tasks.answers.reading.phrasing import rephrase
from mathbench_tasks.answers.reading.reader import Spelling, read
from mathbench_tasks.answers.reading.tokens import tokenize
from mathbench_tasks.answers.reading.units import Unit, read_unit
from mathbench_tasks.answers.tolerance import Tolerances, parse_tolerance
from mathbench_tasks.answers.tree import Op, UnreadableError, is_constant, variables


def compare(gold: str, answer: str, tolerance: str | None = None, unit: str | None = None) -> Verdict:
    """The verdict on an extracted answer, within a fixed allowance of work."""
    allowance.renew()
    try:
        expected = [reading for spelling in read(gold) for reading in spelling]
        verdicts = [
            _compare_spelling(expected, spelling, parse_tolerance(tolerance), unit) for spelling in read(answer)
        ]
    except UnreadableError as error:
        return unsure(f"not compared: {error}")
    except (OutOfStepsError, NoValueError, RecursionError):
        return unsure("the answer is too large to compare")
    if any(verdict.is_correct for verdict in verdicts) and any(verdict.is_incorrect for verdict in verdicts):
        return unsure("the answer restates itself as something else")
    return any_of(verdicts)


def _compare_spelling(gold: list[Reading], answer: Spelling, tolerances: Tolerances, unit: str | None) -> Verdict:
    def verdicts() -> Iterator[Verdict]:
        for expected in gold:
            for given in answer:
                ours, theirs = _with_definitions(expected.parts, given.parts)
                verdict = compare_wholes(ours, theirs, _scales(ours, tolerances, unit))
                yield doubted(verdict, "equal only up to order") if expected.doubtful or given.doubtful else verdict

    return any_of(verdicts())


def _with_definitions(gold: Parts, answer: Parts) -> tuple[Parts, Parts]:
    """Put in what "where φ = …" says, unless the gold uses that letter without defining it."""

    def defined(part: Part, kept: frozenset[str]) -> Part:
        for name, value in part.definitions:
            part = part if name in kept else renamed(part, {name: value})
        return part

    ours = [defined(part, frozenset()) for part in gold]
    given = frozenset[str]().union(*(variables(part.value) for part in ours))
    # "…where n = 5" would turn a formula into one of its values, so a number always goes in.
    kept = given - {name for part in answer for name, value in part.definitions if value.op == Op.NUM}
    return ours, [defined(part, kept) for part in answer]


def _scales(gold: Parts, tolerances: Tolerances, unit: str | None) -> list[Scale]:
    """One entry of each column for each part. A column of another length is spread over the numeric parts."""
    units = [_unit_scale(text) for text in re.split(r"(?<!\\)[,，]", unit or "")]
    if len(units) != len(gold):
        units = units[-1:] * len(gold)
    if len(tolerances) == len(gold):
        return [replace(scale, tolerance=bound) for scale, bound in zip(units, tolerances, strict=True)]
    bounds = [bound for bound in tolerances if bound is not None]
    scales = []
    for part, scale in zip(gold, units, strict=True):
        scales.append(replace(scale, tolerance=bounds[0] if bounds else None))
        if is_constant(part.value) and len(bounds) > 1:
            bounds.pop(0)
    return scales


def _unit_scale(text: str) -> Scale:
    tokens = rephrase(tokenize(text))
    if [token.text for token in tokens] in (["°"], ["%"]):
        return Scale(mark=tokens[0].text)
    unknown = Unit(noun="".join(token.text for token in tokens).lower())
    return Scale(unit=read_unit(tokens) or unknown) if tokens else Scale()
