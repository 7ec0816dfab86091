import pytest

from mathbench_tasks.errors import NoScoreError
from tests.review.sheets import judged_proofs, reviewed, save_sheet
from tests.support.rows import proof_row
from tests.support.running import Scripted, boxed, command, evaluate, judge_at, prompt_of, summary, write_jsonl

TASK = "imo_proofbench"


def rambling_on(word):
    return lambda body: "Well, \x1b[31mperhaps." if word in prompt_of(body) else "<points>7/7</points>"


def test_a_broken_judge_gives_no_score_until_that_is_allowed(judge_server):
    judge_server.reply = rambling_on("Odd")
    with pytest.raises(NoScoreError, match=r"(?s)3 of the 10 judgments.*perhaps.*allow_invalid_judgments") as refusal:
        judged_proofs(judge_server, ["Odd."] * 3 + ["Plain."] * 7)
    assert "\x1b" not in str(refusal.value)
    assert summary("run")["tasks"] == {}
    printed = command("grade", "run", "--allow-invalid-judgments")
    assert (summary("run", TASK)["metrics"]["score"], len(judge_server.requests)) == (0.7, 10)
    assert "judge_valid_rate" in printed


def test_people_can_stand_in_for_the_invalid_judgments(judge_server):
    judge_server.reply = rambling_on("Odd")
    with pytest.raises(NoScoreError):
        judged_proofs(judge_server, ["Odd."] * 3 + ["Plain."] * 7)
    sheet = save_sheet([row | {"mark": 6} for row in reviewed("run") if row["response"] == "Odd."])
    command("grade", "run", "--marks", sheet)
    assert summary("run", TASK)["metrics"]["score"] == pytest.approx(67 / 70)


def test_a_fifth_is_scored_beside_what_the_valid_judgments_give(judge_server):
    judge_server.reply = rambling_on("Odd")
    printed = judged_proofs(judge_server, ["Odd."] * 2 + ["Plain."] * 8)
    found = summary("run", TASK)
    assert (found["metrics"]["score"], found["without_invalid"]) == (0.8, {"score": 1})
    assert "2 of 10 judgments are invalid" in str(found["notes"])
    assert "score without invalid judgments" in printed


def test_one_invalid_vote_of_a_panel_is_left_out_and_not_its_proof(judge_server):
    def reply(body):
        odd = "Odd" in prompt_of(body)
        return "No mark." if odd and body["model"] == "second" else f"<points>{6 if odd else 7}</points>"

    judge_server.reply = reply
    judges = [judge_at(judge_server, model=name) for name in ("first", "second")]
    judged_proofs(judge_server, ["Odd."] + ["Plain."] * 4, judges=judges)
    found = summary("run", TASK)
    assert (found["metrics"]["score"], found["without_invalid"]["score"]) == pytest.approx((28 / 35, 34 / 35))


def test_a_broken_judge_of_one_task_leaves_the_others_their_scores(judge_server):
    judge_server.reply = lambda _: "No mark."
    proofs = {"data": write_jsonl("proofs.jsonl", [proof_row(1)]), "judges": [judge_at(judge_server)]}
    with pytest.raises(NoScoreError, match="imo_proofbench has no score"):
        evaluate([TASK, "mathbench_sample"], {"run_dir": "run", "tasks": {TASK: proofs}}, Scripted(lambda _: boxed(1)))
    assert list(summary("run")["tasks"]) == ["mathbench_sample"]
