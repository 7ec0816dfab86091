"""A run that stopped early says so wherever it is shown, and answers only the question that it stopped on."""

import shutil

import pytest
from lm_eval.utils import make_table

from mathbench_tasks.errors import DataError, OptionError
from tests.gate.models import Checkpoint, gate_of, options_of, replay_checkpoint, run_checkpoint
from tests.report.making import ANSWERS, command
from tests.support.running import evaluate, metrics, summary, write_config


def is_score(name):
    return name.startswith(("acc", "pass@", "maj@"))


def test_the_harness_shows_the_verdict_and_no_score(stopped):
    shown, gate = metrics(stopped.results, ANSWERS), gate_of(stopped.folder)
    assert (shown["stopped_early"], shown["gate_passed"], shown["generations"]) == (1, 0, gate["draws"])
    assert shown["gate_difference"] < -0.1
    assert not any(map(is_score, shown))
    assert "stopped_early" in make_table(stopped.results)
    assert sum(len(sample["resps"]) for sample in stopped.results["samples"][ANSWERS]) == gate["draws"]


def test_the_summary_holds_no_score(stopped):
    stored = summary(stopped.folder, ANSWERS)
    assert stored["stopped_early"]
    assert not any(map(is_score, stored["metrics"]))
    assert (stored["by_sample"], stored["breakdowns"], stored["tokens"]["by_budget"], stored["notes"]) == (
        [],
        {},
        {},
        [],
    )


def test_a_regrade_keeps_the_mark_and_the_verdict(baseline, stopped, tmp_path):
    copy = shutil.copytree(stopped.folder, tmp_path / "copy")
    assert "stopped early" in command("grade", copy).out
    assert summary(copy) == summary(stopped.folder)
    assert command("compare", shutil.copytree(baseline, tmp_path / "moved"), copy).code == 1
    refused = command("grade", copy, "--config", write_config("c.yaml", [], {"samples": 1}))
    assert (refused.code, "stopped" in refused.err) == (2, True)


@pytest.mark.parametrize("form", ["text", "md", "latex", "html"])
def test_a_report_says_stopped_early(baseline, stopped, form):
    assert "stopped early" in command("report", baseline, stopped.folder, "--format", form).out


def test_a_report_gives_the_difference_and_no_score(baseline, stopped):
    result = command("report", baseline, stopped.folder, "--format", "json").json["runs"][1]["tasks"][ANSWERS]
    assert (result["stopped_early"], result["metrics"], result["breakdowns"]) == (True, {}, {})
    assert result["against_baseline"]["changes"]["acc"]["verdict"] == "worse"


@pytest.mark.parametrize("form", ["text", "md", "junit"])
def test_compare_says_stopped_early(baseline, stopped, form):
    done = command("compare", baseline, stopped.folder, "--tolerance", 2, "--format", form)
    assert done.code == 1
    assert f"stopped early, after {gate_of(stopped.folder)['draws']} of its 800 generations" in done.out


def test_a_baseline_from_a_file_gets_one_note_on_its_sampling(baseline, stopped):
    (note,) = command("compare", baseline, stopped.folder, "--format", "json").json["notes"]
    assert "BASE's responses came from a file" in note


def test_compare_finds_the_gates_own_difference(baseline, stopped):
    (found,) = command("compare", baseline, stopped.folder, "--format", "json").json["differences"]
    assert (found["new"], found["difference"]["value"]) == (None, gate_of(stopped.folder)["difference"])
    assert found["difference"]["high"] < -2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--tolerance", 30), "tolerance was 2.0 and is now 30.0"),
        (("--scope", "general"), "only in the benchmark scope"),
        (("--metric", "maj@4"), "another rule"),
    ],
)
def test_another_question_is_refused(baseline, stopped, flags, cause):
    done = command("compare", baseline, stopped.folder, *flags)
    assert done.code == 2
    assert cause in done.err
    assert "without `gate`" in done.err


def test_it_is_compared_with_no_other_run_and_is_no_baseline(baseline, stopped, solver_server, tmp_path):
    other = replay_checkpoint(tmp_path / "other", Checkpoint("other"), samples=1)
    assert "stopped early against ckpt-30" in command("compare", other, stopped.folder, "--tolerance", 2).err
    assert "cannot be a baseline" in command("compare", stopped.folder, baseline).err
    with pytest.raises(OptionError, match="stopped early by the gate"):
        run_checkpoint(solver_server, tmp_path / "new", None, gate={"baseline": stopped.folder, "tolerance": 2})


def test_its_responses_cannot_be_replayed_into_a_score(stopped, tmp_path):
    with pytest.raises(DataError, match="its responses give no score"):
        evaluate(ANSWERS, options_of(tmp_path / "new", samples=1, responses=stopped.folder))
