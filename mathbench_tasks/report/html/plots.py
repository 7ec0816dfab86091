"""The page's plots, as SVG whose text stays text."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib as mpl
from matplotlib.figure import Figure

from mathbench_common.text import one_line
from mathbench_tasks.report.graders import Confusion, confusion_axes
from mathbench_tasks.report.release.results import Report
from mathbench_tasks.report.release.tables import slice_of, varied_tags
from mathbench_tasks.report.scoring import Score

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")

_LONGEST_LABEL = 44
_MOST_GROUPS = 30


@dataclass(frozen=True)
class Plot:
    title: str
    svg: str


def score_plot(report: Report) -> Plot | None:
    rows = {
        f"{task}  {name}": [result.metrics.get(name) if result else None for result in results]
        for task, results in report.by_task().items()
        for name in dict.fromkeys(name for result in results if result for name in result.headline)
    }
    rows = {label: scores for label, scores in rows.items() if any(score and score.percent for score in scores)}
    return Plot("Scores with 95% intervals", _intervals(rows)) if rows else None


def category_plots(report: Report) -> Iterator[Plot]:
    """A pool's plots stand for those of its subsets."""
    results_of = report.by_task()
    protocols = (result.protocol for results in results_of.values() for result in results if result and result.metrics)
    pooled = {task for protocol in protocols for task in protocol.get("tasks", ())}
    for task, results in results_of.items():
        name = next((result.headline[0] for result in results if result and result.headline), None)
        for tag, values in varied_tags(results).items():
            slices = {value: [slice_of(result, tag, value) for result in results] for value in values}
            rows = {
                value: [own.metrics.get(name or "") if own else None for own in row] for value, row in slices.items()
            }
            if task not in pooled and len(rows) <= _MOST_GROUPS:
                yield Plot(f"{task}: {name} by {tag}", _intervals(rows))


def confusion_plots(report: Report) -> Iterator[Plot]:
    for run in report.runs:
        for task, result in run.tasks.items():
            if result.confusion:
                yield Plot(f"{task}: confusion matrix of {run.name}", _confusion(result.confusion))


def _intervals(rows: Mapping[str, Sequence[Score | None]]) -> str:
    drawn = [[(run, score) for run, score in enumerate(row) if score and score.percent] for row in rows.values()]
    most = max(1, *map(len, drawn))
    with _drawing(0.5 + max(len(rows), 4) * (0.2 + 0.08 * most)) as figure:
        axes = figure.subplots()
        for row, scores in enumerate(drawn):
            for place, (run, score) in enumerate(scores):
                height, colour = row + 0.6 * (place - (len(scores) - 1) / 2) / most, COLOURS[run % len(COLOURS)]
                if score.low is not None and score.high is not None:
                    axes.plot([score.low, score.high], [height, height], color=colour, clip_on=False)
                axes.plot(score.value, height, "o", color=colour, markersize=4.5, clip_on=False)
        axes.set_yticks(range(len(rows)), [_label(text) for text in rows])
        axes.set(xlim=(0, 100), ylim=(len(rows) - 0.5, -0.5))
        axes.xaxis.set_major_formatter("{x:.0f}%")
        axes.grid(axis="x", color="#e3e7ec")
        return _svg(figure)


def _confusion(confusion: Confusion) -> str:
    truths, givens = confusion_axes(confusion)
    counts = [[confusion[truth].get(given, 0) for given in givens] for truth in truths]
    shares = [[count / sum(row) for count in row] for row in counts]
    with _drawing(0.7 + 0.45 * len(truths)) as figure:
        axes = figure.subplots()
        axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=2)
        for y, row in enumerate(counts):
            for x, count in enumerate(row):
                ink = "white" if shares[y][x] > 0.55 else "#1c2430"
                axes.text(x + 0.5, y + 0.5, f"{count:,}", ha="center", va="center", color=ink)
        axes.set_xticks([x + 0.5 for x in range(len(givens))], map(_label, givens))
        axes.set_yticks([y + 0.5 for y in range(len(truths))], map(_label, truths))
        axes.set(xlabel="The grader", ylabel="People", ylim=(len(truths), 0))
        return _svg(figure)


@contextmanager
def _drawing(height: float) -> Iterator[Figure]:
    with mpl.rc_context(), warnings.catch_warnings():
        # The browser draws the text, with fonts that have the glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        mpl.rcdefaults()
        mpl.rc("svg", fonttype="none", hashsalt="mathbench")
        mpl.rc("text", parse_math=False)
        mpl.rc("font", size=9)
        mpl.rc("axes.spines", left=False, right=False, top=False, bottom=False)
        mpl.rc("xtick.major", size=0, pad=7)
        mpl.rc("ytick.major", size=0, pad=7)
        yield Figure(figsize=(7, height), layout="constrained")


def _label(text: str) -> str:
    text = one_line(text)
    return text if len(text) <= _LONGEST_LABEL else f"…{text[-_LONGEST_LABEL:]}"


def _svg(figure: Figure) -> str:
    drawn = io.StringIO()
    figure.savefig(drawn, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    text = drawn.getvalue()
    return text[text.index("<svg") :]
