"""`mathbench compare`."""

from pathlib import Path

import click

from mathbench_tasks.cli.output import ANY_PATH, FILE
from mathbench_tasks.cli.report import output_file


@click.command()
@click.argument("base", type=ANY_PATH)
@click.argument("new", type=ANY_PATH)
@click.option("--tolerance", metavar="POINTS", type=float, help="The largest loss to accept, in percentage points.")
@click.option("--task", "only", metavar="NAME", multiple=True, help="Compare only these tasks; wildcards work.")
@click.option("--format", "form", type=click.Choice(["text", "md", "json", "junit"]), default="text", show_default=True)
@output_file
@click.option("--junit", type=FILE, help="Also write JUnit XML to this file.")
@click.pass_context
def compare(
    context: click.Context,
    base: Path,
    new: Path,
    tolerance: float | None,
    only: tuple[str, ...],
    form: str,
    output: Path | None,
    junit: Path | None,
) -> None:
    """Gate a checkpoint: pair NEW with BASE by problem.

    \b
    Exit 0: a loss larger than the tolerance is ruled out.
    Exit 1: such a loss is shown.
    Exit 2: the runs are incomplete or not comparable.
    Exit 3: the runs cannot tell.

    Without --tolerance, any loss that is shown exits 1, and anything else that is valid exits 0.
    """
    if tolerance is not None and not 0 <= tolerance <= 100:
        raise click.BadParameter("give points, from 0 to 100.", param_hint="--tolerance")

    from mathbench_common.text import one_line
    from mathbench_tasks.gate.comparison import compare_runs
    from mathbench_tasks.report.document import render
    from mathbench_tasks.report.naming import distinctly_named
    from mathbench_tasks.report.saving import as_json, save
    from mathbench_tasks.report.verdict import as_junit, comparison_blocks
    from mathbench_tasks.runs.reader import open_run

    before, after = distinctly_named([open_run(base), open_run(new)])
    comparison = compare_runs(before, after, tolerance, only)
    if junit:
        save([as_junit(comparison)], junit)
    if form in ("json", "junit"):
        save([as_json(comparison) if form == "json" else as_junit(comparison)], output)
    elif form == "md" or output or not comparison.refusals:
        save([render(comparison_blocks(comparison), form)], output)
    if comparison.refusals:
        click.echo(f"mathbench: {one_line(' '.join(comparison.refusals))}", err=True)
    context.exit(comparison.exit_code)
