"""The gate's result for a terminal, a pull request or a JUnit reader."""

from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from mathbench_common.text import one_line
from mathbench_tasks.errors import some
from mathbench_tasks.gate.comparison import Comparison, Difference, Flip
from mathbench_tasks.metrics.gate import Verdict
from mathbench_tasks.report.document import Block, Heading, Notes, Paragraph, Table, figure

_MOST_FLIPS = 20


def comparison_blocks(comparison: Comparison) -> Iterator[Block]:
    yield Heading(f"{comparison.verdict.capitalize()}: {comparison.new} against {comparison.base}")
    yield Paragraph(_meaning(comparison))
    yield Notes(comparison.refusals)
    headers = ["Task", "Metric", "Verdict", "Problems", "BASE", "NEW", "Difference [95% interval]", "Lost", "Gained"]
    yield Table(headers, [_row(difference) for difference in comparison.differences], labels=3)
    own = [f"{found.task} {found.metric}: {note}" for found in comparison.differences for note in found.notes]
    skipped = [f"NOT COMPARED: {name}: {reason}." for name, reason in comparison.not_compared.items()]
    yield Notes([*skipped, *own, *comparison.notes])
    yield Heading("Problems that flipped")
    yield Notes([f"{found.task} {found.metric}, {line}" for found in comparison.differences for line in _flips(found)])


def _meaning(comparison: Comparison) -> str:
    if comparison.verdict is Verdict.INVALID:
        return "These runs cannot be compared:"
    if comparison.tolerance is None:
        if comparison.verdict is Verdict.REGRESSION:
            return "The runs show a loss."
        return "The runs show no loss. That does not rule one out: give --tolerance for that."
    loss = f"a loss of more than {comparison.tolerance:g} point{'s' * (comparison.tolerance != 1)}"
    return {
        Verdict.PASS: f"The runs rule out {loss} in everything compared.",
        Verdict.REGRESSION: f"The runs show {loss}.",
        Verdict.INCONCLUSIVE: f"The runs neither show nor rule out {loss}.",
    }[comparison.verdict]


def _row(found: Difference) -> list[str]:
    metric = found.metric if found.higher_is_better else f"{found.metric} (lower is better)"
    figures = f"{found.problems:,}", f"{found.base:.1f}", f"{found.new:.1f}", _change(found)
    return [found.task, metric, found.verdict, *figures, str(len(found.lost)), str(len(found.gained))]


def _change(found: Difference) -> str:
    return " ".join(figure(found.difference, "+"))


def _flips(found: Difference) -> Iterator[str]:
    for word, flips in (("lost", found.lost), ("gained", found.gained)):
        if flips:
            yield f"{word}: {_listed(flips)}"


def _listed(flips: Sequence[Flip]) -> str:
    whole = all(abs(flip.new - flip.base) == 100 for flip in flips)
    return some([flip.id if whole else f"{flip.id} ({flip.base:.0f} to {flip.new:.0f})" for flip in flips], _MOST_FLIPS)


def as_junit(comparison: Comparison) -> str:
    """A regression or an undecided task is a failure, a refusal an error, and what was not compared is skipped."""
    suite = ElementTree.Element("testsuite", name="mathbench compare")

    def add(name: str, outcome: str | None, kind: str, message: str, details: Sequence[str] = ()) -> None:
        case = ElementTree.SubElement(suite, "testcase", classname="mathbench", name=one_line(name))
        if outcome:
            ElementTree.SubElement(case, outcome, type=kind, message=one_line(message))
        ElementTree.SubElement(case, "system-out").text = "\n".join(map(one_line, [message, *details]))

    for found in comparison.differences:
        message = f"{found.verdict}: {found.base:.1f} to {found.new:.1f}, difference {_change(found)}"
        outcome = None if found.verdict is Verdict.PASS else "failure"
        add(f"{found.task} {found.metric}", outcome, found.verdict.value, message, [*found.notes, *_flips(found)])
    if comparison.refusals:
        add("comparable", "error", Verdict.INVALID.value, " ".join(comparison.refusals))
    for name, reason in comparison.not_compared.items():
        add(name, "skipped", "not compared", reason)
    counted = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in counted.items()}
    ElementTree.SubElement(suite, "system-out").text = "\n".join(map(one_line, comparison.notes))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
