"""`mathbench grade`."""

from pathlib import Path
from typing import Any

import click

from mathbench_tasks.cli.output import ANY_PATH, FILE, print_json, print_table, text_or_json


@click.command()
@click.argument("run", type=ANY_PATH, required=False)
@click.option("--config", "config_file", type=FILE, help="Its options replace those that the run was saved with.")
@click.option("--max-cost", metavar="DOLLARS|none", help="Replace or lift the max_cost option.")
@click.option(
    "--shards", type=click.IntRange(1), help="Merge this many shards of the config's run, naming any missing."
)
@text_or_json
def grade(run: Path | None, config_file: Path | None, max_cost: str | None, shards: int | None, form: str) -> None:
    """Grade or regrade saved generations, with no solver loaded.

    Only judgments that are not stored yet are paid for. Without RUN, the config's `responses` or `run_dir` is graded;
    with neither, imo_gradingbench and advancedmath_verifier run with each configured judge as the grader.
    """
    from mathbench_tasks.grading.regrade import grade_config, merge_shards, regrade
    from mathbench_tasks.harness.config import load_config

    config = load_config(config_file) if config_file else None
    overrides: dict[str, Any] = {} if max_cost is None else {"max_cost": None if max_cost == "none" else max_cost}
    if shards:
        if run or not config:
            raise click.UsageError("--shards takes --config FILE and no RUN.")
        folders = merge_shards(config.with_options(overrides), shards)
    elif run:
        folders = regrade(run, config, overrides)
    elif config:
        folders = grade_config(config, overrides)
    else:
        raise click.UsageError("Give a RUN, or --config FILE.")
    runs = [(folder.path, folder.manifest().tasks, folder.summary()) for folder in folders]
    if form == "json":
        print_json({"runs": [{"run_dir": str(path), **summary.model_dump(mode="json")} for path, _, summary in runs]})
        return
    for path, records, summary in runs:
        rows = [
            (task, metric, f"{value:.4f}", f"± {scores.stderr[metric]:.4f}" if metric in scores.stderr else "")
            for task, scores in summary.tasks.items()
            for metric, value in scores.metrics.items()
            if metric in scores.headline or (metric.endswith("_rate") and value)
        ]
        stopped = [task for task, scores in summary.tasks.items() if scores.stopped_early]
        rows += [(task, metric, "stopped early", "") for task in stopped for metric in summary.tasks[task].headline]
        click.echo(f"{next(iter(records.values())).generation.model.name}: {path}")
        print_table(("Task", "Metric", "Value", "Stderr"), rows)
        click.echo()
