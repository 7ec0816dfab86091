"""Reading a sheet, and saving it as a person would."""

import csv
from pathlib import Path

from tests.support.rows import proof_row
from tests.support.running import command, judge_at, write_config, write_jsonl, write_responses


def read_sheet(path="sheet.csv"):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save_sheet(rows, path="marked.csv", encoding="utf-8", **dialect):
    with Path(path).open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def reviewed(*arguments):
    command("review", *arguments, "-o", "sheet.csv")
    return read_sheet()


def graded(task, pairs, run_dir="run", **options):
    """Grade these ids and responses into a run folder."""
    responses = write_responses(f"{run_dir}.jsonl", pairs)
    config = write_config(f"{run_dir}.yaml", [task], {"responses": responses, "run_dir": run_dir, **options})
    return command("grade", "--config", config)


def judged_proofs(server, texts, run_dir="run", **options):
    """One problem for each text."""
    rows = [proof_row(number) for number in range(len(texts))]
    pairs = [(row["Problem ID"], text) for row, text in zip(rows, texts, strict=True)]
    options = {"data": write_jsonl("proofs.jsonl", rows), "judges": [judge_at(server)], **options}
    return graded("imo_proofbench", pairs, run_dir, **options)
