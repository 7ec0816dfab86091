"""Sets on the Hub, through the real `datasets` and a stand-in."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from mathbench_tasks.config.catalog import catalog
from mathbench_tasks.config.task_yaml import suite_for
from mathbench_tasks.data.sources import HubFile, HubSplit
from mathbench_tasks.errors import DataError, OptionError
from tests.data.hub import go_offline, serve_repository
from tests.support.running import INCLUDE, command

OLD, NEW = "a" * 40, "b" * 40


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


@pytest.fixture
def two_revisions(hub):
    golds = {OLD: "1", NEW: "2"}
    files = {
        commit: {"README.md": b"# Set", "train.jsonl": jsonl([{"problem": "Count.", "answer": gold}])}
        for commit, gold in golds.items()
    }
    serve_repository(hub, "lab/set", files)


def load(**keys):
    config = catalog().configs(["mathbench_answers"])["mathbench_answers"] | {"dataset_path": "lab/set", **keys}
    problems, record = suite_for(config, {}).load()
    return [problem.gold for problem in problems], record


def test_a_set_with_no_pin_records_the_commit_that_it_was_read_at(two_revisions, monkeypatch):
    golds, record = load()
    assert (golds, record.origin) == (["2"], f"lab/set (Hugging Face; revision {NEW})")
    go_offline(monkeypatch)
    assert load() == (golds, record)


def test_offline_another_cached_revision_does_not_pass_for_the_pinned_one(two_revisions, monkeypatch, tmp_path):
    split = HubSplit(name="set.parquet", repository="lab/set", revision=NEW)
    file = HubFile(name="set.jsonl", repository="lab/set", revision=NEW, path="train.jsonl")
    kept = [split.find().read_bytes(), file.find().read_bytes()]
    go_offline(monkeypatch)
    shutil.rmtree(tmp_path / "mathbench-cache")
    with pytest.raises(DataError, match=f"has cached revision {NEW}, not {OLD}"):
        replace(split, revision=OLD).find()
    with pytest.raises(DataError, match="Could not download"):
        replace(file, revision=OLD).find()
    for revision in (OLD, "v1.0"):
        with pytest.raises(DataError, match=f"has cached revision {NEW}, not {revision}"):
            load(dataset_kwargs={"revision": revision})
    assert [split.find().read_bytes(), file.find().read_bytes()] == kept


def test_a_fetched_folder_serves_its_own_pin_and_no_other(two_revisions, monkeypatch, tmp_path):
    text = f"include: {INCLUDE}/_final_answer.yaml\ntask: mine\ndataset_path: lab/set\n"
    Path("mine.yaml").write_text(text)
    with pytest.raises(OptionError, match="mine is not pinned"):
        command("data", "mine.yaml")
    Path("mine.yaml").write_text(f"{text}dataset_kwargs: {{revision: {OLD}}}\n")
    command("data", "mine.yaml", "--dir", "folder", "--no-prompts")
    go_offline(monkeypatch)
    shutil.rmtree(tmp_path / "datasets-cache")
    monkeypatch.setenv("MATHBENCH_DATA_DIR", "folder")
    golds, record = load(dataset_kwargs={"revision": OLD})
    assert (golds, record.origin, record.published) == (["1"], f"lab/set (Hugging Face; revision {OLD})", True)
    with pytest.raises(DataError, match="Could not download"):
        load(dataset_kwargs={"revision": NEW})
    with pytest.raises(DataError, match="has 1 rows, but dataset_rows of mathbench_answers says 30"):
        load(dataset_kwargs={"revision": OLD}, dataset_rows=30)


def test_the_two_parts_of_aime_2025_are_joined_in_order(hub):
    config = catalog().configs(["contest_aime_2025"])["contest_aime_2025"]
    parts = {f"AIME2025-{part}": f"aime2025-{part}.jsonl" for part in ("I", "II")}
    card = {
        "configs": [{"config_name": name, "data_files": [{"split": "test", "path": parts[name]}]} for name in parts]
    }
    files = {file: jsonl({"question": f"{file} {n}", "answer": str(n)} for n in range(15)) for file in parts.values()}
    readme = f"---\n{json.dumps(card)}\n---\n".encode()
    serve_repository(hub, config["dataset_path"], {config["dataset_kwargs"]["revision"]: files | {"README.md": readme}})
    problems, _ = suite_for(config, {}).load()
    assert [problem.id for problem in problems] == [str(number) for number in range(1, 31)]
    assert problems[15].statement == "aime2025-II.jsonl 0\n\nThe answer is an integer from 0 to 999."
