"""What the commands share: the `--format` flag, JSON and plain tables."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from mathbench_common.text import one_line

FILE = click.Path(dir_okay=False, path_type=Path)
ANY_PATH = click.Path(path_type=Path)
text_or_json = click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", show_default=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Cells may hold a model's text, so they are neither markup nor terminal codes."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(one_line(str(cell)), overflow="fold") for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=400)).print(table)
