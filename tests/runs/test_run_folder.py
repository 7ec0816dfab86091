import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mathbench_tasks.errors import NoScoreError, OptionError, RunError
from tests.support.running import (
    Scripted,
    chat_model,
    command,
    evaluate,
    metrics,
    prompt_of,
    responses,
    solve_sample,
    summary,
)

TASK = "mathbench_sample"


def segments(run_dir):
    return sorted(Path(run_dir, "generations", TASK).iterdir())


def test_a_line_torn_by_a_kill_costs_only_that_response():
    evaluate(TASK, {"run_dir": "run", "model_name": "one"}, Scripted())
    (segment,) = segments("run")
    segment.write_bytes(segment.read_bytes()[:-9])
    with pytest.raises(NoScoreError, match="lacks 1 responses"):
        command("grade", "run")
    model = Scripted()
    evaluate(TASK, {"run_dir": "run", "model_name": "one"}, model)
    assert len(model.requests) == 1


def test_a_damaged_line_is_named():
    evaluate(TASK, {"run_dir": "run"}, Scripted())
    (segment,) = segments("run")
    segment.write_bytes(b"junk\n" + segment.read_bytes())
    with pytest.raises(RunError, match=f"{segment.name}, line 1 is damaged"):
        command("grade", "run")


def test_a_folder_from_a_later_release_is_refused(tmp_path):
    evaluate(TASK, {"run_dir": "run"}, Scripted())
    path = tmp_path / "run/manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(RunError, match=r"format 99 .* Upgrade"):
        command("grade", "run")


def test_two_jobs_on_one_run_dir_generate_each_sample_once(solver_server):
    def job(_):
        return evaluate(TASK, {"run_dir": "run", "samples": 2}, **chat_model(solver_server), predict_only=True)

    solver_server.reply = lambda _: f"draw {len(solver_server.requests)}"
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(job, range(2))
    assert (responses(first, TASK), len(solver_server.requests)) == (responses(second, TASK), 24)


def generate_shards(monkeypatch, server, shards, run_dir="run", **args):
    for shard in shards:
        monkeypatch.setenv("MATHBENCH_SHARD", shard)
        results = evaluate(TASK, {"run_dir": run_dir, "samples": 2}, **chat_model(server, **args), limit=5)
        assert metrics(results, TASK) == {}
    monkeypatch.delenv("MATHBENCH_SHARD")


def test_shards_merge_to_the_unsharded_run_even_if_their_number_changes(monkeypatch, solver_server):
    solver_server.reply = lambda body: solve_sample(prompt_of(body)) if "What" in prompt_of(body) else "No."
    generate_shards(monkeypatch, solver_server, ["1/3", "2/3"])
    with pytest.raises(NoScoreError, match="shard 3/3 is missing"):
        command("grade", "run")
    generate_shards(monkeypatch, solver_server, [f"{number}/7" for number in range(1, 8)])
    command("grade", "run")
    assert len(solver_server.requests) == 10
    evaluate(TASK, {"run_dir": "whole", "samples": 2}, **chat_model(solver_server), limit=5)
    assert summary("run") == summary("whole")


def test_a_foreign_shard_is_named(monkeypatch, solver_server):
    generate_shards(monkeypatch, solver_server, ["1/2"])
    generate_shards(monkeypatch, solver_server, ["2/2"], "other", model="another")
    shutil.copy(segments("other")[0], segments("run")[0].parent)
    with pytest.raises(RunError, match=r"shard2of2-\w+\.jsonl is foreign"):
        command("grade", "run")


def test_a_shard_needs_a_run_dir(monkeypatch):
    monkeypatch.setenv("MATHBENCH_SHARD", "1/2")
    with pytest.raises(OptionError, match="needs the run_dir"):
        evaluate(TASK, {})


def test_problems_that_a_folder_has_lost_are_an_error_and_not_a_smaller_run():
    options = {"run_dir": "run", "model_name": "one"}
    evaluate(TASK, options, Scripted())
    problems = Path("run/problems", f"{TASK}.jsonl")
    problems.write_text("".join(problems.read_text().splitlines(keepends=True)[:5]))
    for name in ("grade", "report"):
        with pytest.raises(RunError, match="holds 5 of the run's 12 problems"):
            command(name, "run")
    model = Scripted()
    evaluate(TASK, options, model)
    assert (model.requests, summary("run", TASK)["problems"]) == ([], 12)


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        (f"grades/{TASK}.jsonl", lambda text: text.replace('"acc": 0.0', '"acc": 1.0')),
        (f"grades/{TASK}.jsonl", lambda text: text[:-30]),
        ("summary.json", lambda _: ""),
        ("summary.json", lambda _: "[]"),
    ],
)
def test_damaged_scores_are_an_error_that_grade_mends(file, damage):
    evaluate(TASK, {"run_dir": "run"}, Scripted(), limit=2)
    before, path = summary("run"), Path("run", file)
    path.write_text(damage(path.read_text()))
    with pytest.raises(RunError, match=r"`mathbench grade \S+run` writes it again"):
        command("report", "run")
    command("grade", "run")
    assert summary("run") == before
