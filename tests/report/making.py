"""Real runs made from scripted responses, and the real command run in this process."""

import io
import json
import re
import sys
import zlib
from base64 import b64decode
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

from lm_eval.loggers import EvaluationTracker

from mathbench_tasks.cli import main
from tests.support.running import boxed, evaluate, write_config, write_jsonl, write_responses

ANSWERS = "imo_answerbench"
RIGHT, WRONG = boxed(1), boxed(2)


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def command(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True), io.StringIO()
    with patch.object(sys, "argv", ["mathbench", *map(str, arguments)]), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
    assert "Traceback" not in err.getvalue(), err.getvalue()
    return Finished(code, out.buffer.getvalue().decode(), err.getvalue())


def answer_rows(count):
    """Every answer is 1."""
    return [
        {
            "Problem ID": f"p{n}",
            "Problem": f"Find $x_{{{n}}}$.",
            "Short Answer": "1",
            "Category": ("Even", "Odd")[n % 2],
        }
        for n in range(count)
    ]


def options_for(folder, rows, replies, **options):
    """`replies` holds each row's list of responses."""
    inputs = folder.with_name(f"{folder.name}-inputs")
    inputs.mkdir(parents=True, exist_ok=True)
    id_column = next(name for name in ("proof_id", *rows[0]) if name in rows[0])
    pairs = [(row[id_column], text) for row, texts in zip(rows, replies, strict=True) for text in texts]
    files = {"data": write_jsonl(inputs / "rows.jsonl", rows), "responses": write_responses(inputs / "r.jsonl", pairs)}
    return {"run_dir": folder, "model_name": folder.name, **files, **options}


def grade(folder, task, options):
    return command("grade", "--config", write_config(folder.with_name(f"{folder.name}.yaml"), [task], options))


def make_run(folder, replies, rows=None, task=ANSWERS, **options):
    done = grade(folder, task, options_for(folder, rows or answer_rows(len(replies)), replies, **options))
    assert done.code == 0, done.err
    return folder


def make_output(folder, tasks, options, model="dummy", **kwargs):
    """What `lm_eval --output_path FOLDER --log_samples` writes."""
    tracker = EvaluationTracker(output_path=str(folder))
    results = evaluate(tasks, options, model, evaluation_tracker=tracker, bootstrap_iters=100, **kwargs)
    samples = results.pop("samples")
    tracker.save_results_aggregated(results=results, samples=samples)
    for task, own in samples.items():
        tracker.save_results_samples(task_name=task, samples=own)
    return folder


def outcomes(problems, wrong=(), samples=1):
    return [[WRONG if n in wrong else RIGHT] * samples for n in range(problems)]


def reported(*arguments):
    """The first run's tasks in the JSON report."""
    done = command("report", *arguments, "--format", "json")
    assert done.code == 0, done.err
    return done.json["runs"][0]["tasks"]


def packets_of(page):
    packed = re.findall(r'id="packet-([^"]+)" type="application/octet-stream">([^<]+)<', page)
    return {name: json.loads(zlib.decompress(b64decode(text))) for name, text in packed}


def figures(score):
    return score["value"], score["low"], score["high"]
