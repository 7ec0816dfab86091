"""`mathbench check`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path

import click

from mathbench_tasks.cli.output import FILE, print_json, print_table, text_or_json

_SHOWN_CHARACTERS = 80


@click.command()
@click.argument("file", type=FILE)
@text_or_json
def check(file: Path, form: str) -> None:
    """Print a verdict for each row of a JSONL or CSV file.

    The columns are `gold` and `response`, and optionally `id`, `tolerance` and `unit`. A row with `choices` is a
    multiple-choice question whose gold is a letter.
    """
    from mathbench_tasks.answers import Outcome
    from mathbench_tasks.cli.checking import check_file

    verdicts = check_file(file)
    found = Counter(verdict.outcome for verdict in verdicts)
    counts = {outcome.value: found[outcome] for outcome in Outcome}
    timed_out = sum(verdict.timed_out for verdict in verdicts)
    if form == "json":
        print_json({"counts": counts, "timed_out": timed_out, "results": [asdict(verdict) for verdict in verdicts]})
        return
    rows = ((item.id, item.outcome, (item.extracted or "")[:_SHOWN_CHARACTERS], item.reason) for item in verdicts)
    print_table(("Id", "Outcome", "Extracted", "Reason"), rows)
    tally = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
    click.echo(f"\n{len(verdicts)} rows: {tally}" + (f" ({timed_out} hit the time limit)." if timed_out else "."))
