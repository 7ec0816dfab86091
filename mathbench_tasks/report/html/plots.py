"""The page's plots, as SVG whose text stays text and whose colours follow the page's theme."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from mathbench_common.text import one_line
from mathbench_tasks.report.drawing import COLOURS, GRID, INK, colour, drawing
from mathbench_tasks.report.graders import Confusion, confusion_axes
from mathbench_tasks.report.html.problems import SharedProblem
from mathbench_tasks.report.release.results import Report, TaskResult
from mathbench_tasks.report.release.tables import slice_of, varied_tags
from mathbench_tasks.scores.graded import Score

_WIDTH, _HEIGHT = 4.4, 2.7
"""In inches: about a phone's width, so that the text is as large there as on the page around it."""
_LONGEST_LABEL = 22
_MOST_GROUPS = 30
_THEMED = {INK: "var(--ink)", GRID: "var(--line)"} | {own: f"var(--run-{place})" for place, own in enumerate(COLOURS)}

Results = Sequence[TaskResult | None]
"""Of one task, by the run's place."""


@dataclass(frozen=True)
class Plot:
    title: str
    svg: str
    key: str = ""
    """How to read it."""


def plots_by_task(report: Report, problems: Sequence[SharedProblem]) -> dict[str, list[Plot]]:
    """By the task's title. A pool's plots stand for those of its subsets."""
    results_of = report.by_task()
    found: dict[str, list[Plot]] = {}
    for task, results in results_of.items():
        first = next(result for result in results if result)
        if not any(pool and pool.metrics for pool in results_of.get(first.pool or "", ())):
            plots = found.setdefault(first.title, [])
            plots += _budget_plots(results)
            plots += _length_plots(results, [shared for shared in problems if task in (shared.task, shared.suite.pool)])
            plots += [*_sample_plots(results), *_category_plots(results), *_confusion_plots(report, task)]
    return {title: plots for title, plots in found.items() if plots}


def _budget_plots(results: Results) -> Iterator[Plot]:
    if not (curves := {run: result.tokens.by_budget for run, result in enumerate(results) if result and result.tokens}):
        return
    with drawing(_WIDTH, _HEIGHT) as figure:
        axes = figure.subplots()
        for run, points in curves.items():
            budgets = [max(budget, 1) for budget in points]
            axes.plot(budgets, list(points.values()), "-o", color=colour(run), markersize=3, clip_on=False)
        _doubling(axes, "Token budget")
        _percent(axes)
        axes.set_ylim(bottom=0)
        yield Plot("Score against token budget", _svg(figure), "A reply that is longer than the budget earns nothing.")


def _length_plots(results: Results, problems: Sequence[SharedProblem]) -> Iterator[Plot]:
    lengths: dict[int, list[int]] = {run: [] for run, result in enumerate(results) if result and result.tokens}
    for shared in problems:
        for run in lengths.keys() & shared.attempts.keys():
            lengths[run] += [max(grade.output_tokens or 0, 1) for grade in shared.attempts[run].scored.grades]
    if not lengths:
        return
    shortest, longest = min(map(min, lengths.values())), max(map(max, lengths.values()))
    edges = np.geomspace(shortest / 1.1, longest * 1.1, 25)
    with drawing(_WIDTH, _HEIGHT) as figure:
        axes = figure.subplots()
        for run, own in lengths.items():
            shares = 100 * np.histogram(own, edges)[0] / len(own)
            axes.stairs(shares, edges, color=colour(run), linewidth=1.5)
            axes.stairs(shares, edges, color=colour(run), fill=True, alpha=0.3 / len(lengths))
        _doubling(axes, "Output tokens")
        _percent(axes)
        yield Plot("Lengths of the replies", _svg(figure), "The share of replies of each length.")


def _sample_plots(results: Results) -> Iterator[Plot]:
    """At k = 1 both are the share of samples with full marks."""
    curves = {}
    for run, result in enumerate(results):
        metrics = result.metrics if result else {}
        single = metrics.get("pass_rate") or metrics.get("acc")
        for kind in ("pass", "maj"):
            named = (re.fullmatch(rf"{kind}@(\d+)", name) for name in metrics)
            if points := {int(name[1]): metrics[name[0]].value for name in named if name}:
                curves[run, kind] = dict(sorted((({1: single.value} if single else {}) | points).items()))
    if not curves:
        return
    with drawing(_WIDTH, _HEIGHT) as figure:
        axes = figure.subplots()
        for (run, kind), points in curves.items():
            style, marked = "-o" if kind == "pass" else "--s", [k.bit_count() == 1 or k == max(points) for k in points]
            axes.plot(list(points), list(points.values()), style, color=colour(run), markersize=3.5, markevery=marked)
        _doubling(axes, "Samples, k")
        _percent(axes)
        if any(kind == "maj" for _, kind in curves):
            yield Plot("pass@k and maj@k", _svg(figure), "Solid: any of k samples is right. Dashed: their majority is.")
        else:
            yield Plot("pass@k", _svg(figure), "Any of k samples earns full marks.")


def _category_plots(results: Results) -> Iterator[Plot]:
    name = next((result.headline[0] for result in results if result and result.headline), "")
    for tag, values in varied_tags(results).items():
        slices = {value: [slice_of(result, tag, value) for result in results] for value in values}
        rows = {value: [own.metrics.get(name) if own else None for own in row] for value, row in slices.items()}
        if len(rows) <= _MOST_GROUPS:
            yield Plot(f"{name} by {tag}", _intervals(rows), "With 95% intervals.")


def _confusion_plots(report: Report, task: str) -> Iterator[Plot]:
    for run in report.runs:
        if task in run.tasks and (confusion := run.tasks[task].confusion):
            yield Plot(f"The confusion matrix of {run.name}", _confusion(confusion))


def _intervals(rows: Mapping[str, Sequence[Score | None]]) -> str:
    drawn = [[(run, score) for run, score in enumerate(row) if score and score.percent] for row in rows.values()]
    most = max(1, *map(len, drawn))
    with drawing(_WIDTH, max(0.5 + len(rows) * (0.14 + 0.08 * most), _HEIGHT)) as figure:
        axes = figure.subplots()
        for row, scores in enumerate(drawn):
            for place, (run, score) in enumerate(scores):
                height = row + 0.6 * (place - (len(scores) - 1) / 2) / most
                if score.low is not None and score.high is not None:
                    axes.plot([score.low, score.high], [height, height], color=colour(run), clip_on=False)
                axes.plot(score.value, height, "o", color=colour(run), markersize=4.5, clip_on=False)
        axes.set_yticks(range(len(rows)), [_label(text) for text in rows])
        axes.set(xlim=(0, 100), ylim=(len(rows) - 0.5, -0.5))
        axes.xaxis.set_major_formatter("{x:.0f}%")
        axes.grid(axis="x")
        return _svg(figure)


def _confusion(confusion: Confusion) -> str:
    truths, givens = confusion_axes(confusion)
    counts = [[confusion[truth].get(given, 0) for given in givens] for truth in truths]
    shares = [[count / sum(row) for count in row] for row in counts]
    with drawing(_WIDTH, _HEIGHT) as figure:
        axes = figure.subplots()
        axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors=GRID, linewidth=1)
        for y, row in enumerate(counts):
            for x, count in enumerate(row):
                ink = "white" if shares[y][x] > 0.55 else "#111111"
                axes.text(x + 0.5, y + 0.5, f"{count:,}", ha="center", va="center", color=ink)
        axes.set_xticks([x + 0.5 for x in range(len(givens))], map(_label, givens), fontsize=8)
        axes.set_yticks([y + 0.5 for y in range(len(truths))], map(_label, truths))
        axes.set(xlabel="The grader", ylabel="People", ylim=(len(truths), 0))
        return _svg(figure)


def _doubling(axes: Axes, label: str) -> None:
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x / 1024:g}K" if x >= 1024 else f"{x:g}"))
    axes.set_xlabel(label)


def _percent(axes: Axes) -> None:
    axes.yaxis.set_major_formatter("{x:g}%")
    axes.grid()


def _label(text: str) -> str:
    text = one_line(text)
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 9]}…{text[-8:]}"


def _svg(figure: Figure) -> str:
    drawn = io.StringIO()
    figure.savefig(drawn, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    text = drawn.getvalue()
    return re.sub(r"(?<=: )#[0-9a-f]{6}", lambda found: _THEMED.get(found[0], found[0]), text[text.index("<svg") :])
