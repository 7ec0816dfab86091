"""`mathbench path` and `mathbench data`."""

from pathlib import Path

import click

from mathbench_tasks.cli.output import print_json, print_table, text_or_json
from mathbench_tasks.errors import DataError
from mathbench_tasks.paths import include_path


@click.command()
def path() -> None:
    """Print the folder to give to lm_eval's --include_path."""
    click.echo(include_path())


@click.command()
@click.argument("tasks", nargs=-1)
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to fill.  [default: MATHBENCH_DATA_DIR, or else the cache]",
)
@click.option("--prompts/--no-prompts", default=True, help="Also fetch the tasks' published prompts.")
@text_or_json
def data(tasks: tuple[str, ...], folder: Path | None, prompts: bool, form: str) -> None:
    """Download and verify data and published prompts.

    Copy the folder to a machine without internet and set MATHBENCH_DATA_DIR to it. TASKS are task or group names,
    or the paths of your own task YAMLs; the default is all of them.
    """
    from mathbench_tasks.cli.prefetch import prefetch

    files = list(prefetch(tasks or ("*",), folder, prompts=prompts))
    if form == "json":
        print_json([{"file": file.name, "path": file.path and str(file.path), "error": file.error} for file in files])
    else:
        print_table(("File", "Result"), ((file.name, f"ok: {file.path}" if file.path else "failed") for file in files))
    if errors := [file.error for file in files if file.error]:
        raise DataError("\n".join([f"{len(errors)} of {len(files)} files are missing.", *errors]))
