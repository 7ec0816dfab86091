"""`mathbench report`."""

from pathlib import Path

import click

from mathbench_tasks.cli.output import ANY_PATH, FILE

_BY_SUFFIX = {".md": "md", ".json": "json", ".csv": "csv", ".tex": "latex", ".html": "html"}

output_file = click.option("-o", "--output", type=FILE, help="Write to this file instead of standard output.")


@click.command()
@click.argument("runs", metavar="RUN...", type=ANY_PATH, nargs=-1, required=True)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", *_BY_SUFFIX.values()]),
    help="By default the one that --output's suffix names, or else text.",
)
@output_file
@click.option(
    "--baseline",
    metavar="RUN",
    help="The run, by its path or name, that the others are compared with. Default: the first.",
)
@click.option("--card", is_flag=True, help="Write only the table for a model card or a paper: Markdown, LaTeX or text.")
@click.option(
    "--calibration",
    metavar="RUN",
    type=ANY_PATH,
    multiple=True,
    help="The judges' own GradingBench or VerifierBench run, from which proof pass rates are corrected.",
)
@click.option("--include-confidential", is_flag=True, help="Put GPQA's questions and responses in the HTML page.")
@click.option(
    "--max-size",
    metavar="MB",
    type=click.IntRange(min=1),
    default=90,
    show_default=True,
    help="Shorten long replies as far as is needed to keep the HTML page within this size.",
)
def report(
    runs: tuple[Path, ...],
    form: str | None,
    output: Path | None,
    baseline: str | None,
    card: bool,
    calibration: tuple[Path, ...],
    include_confidential: bool,
    max_size: int,
) -> None:
    """Print models' scores side by side, and say whether each is better than the baseline.

    The HTML page adds plots and a browser of every response, and works offline.
    """
    form = form or _BY_SUFFIX.get(output.suffix.lower() if output else "", "md" if card else "text")
    if card and form not in ("md", "latex", "text"):
        raise click.UsageError(f"--card writes md, latex or text, not {form}.")

    from mathbench_tasks.report.document import render
    from mathbench_tasks.report.graders import find_graders
    from mathbench_tasks.report.naming import in_meant_order, named_runs
    from mathbench_tasks.report.release.baseline import with_baseline
    from mathbench_tasks.report.release.card import card_blocks
    from mathbench_tasks.report.release.results import build_report
    from mathbench_tasks.report.release.sheet import as_csv
    from mathbench_tasks.report.release.tables import report_blocks
    from mathbench_tasks.report.saving import as_json, save

    opened, place = with_baseline(in_meant_order(runs), baseline)
    built = build_report(opened, find_graders(named_runs(calibration))[0] if calibration else (), place)
    match form:
        case "html":
            from mathbench_tasks.report.html.page import page

            save(page(built, opened, include_confidential=include_confidential, most_bytes=max_size * 10**6), output)
        case "json":
            save([as_json(built)], output)
        case "csv":
            save([as_csv(built)], output)
        case markup:
            blocks = card_blocks(built) if card else report_blocks(built, for_terminal=markup == "text")
            save([render(blocks, markup)], output)
