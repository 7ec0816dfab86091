"""People's marks, the user's golds and invalid judgments, in every format."""

import html

import pytest

from tests.report.making import ANSWERS, command, figures, make_run, outcomes, packets_of, reported
from tests.review.sheets import judged_proofs, reviewed, save_sheet
from tests.support.running import prompt_of, summary, write_jsonl

PROOFS = "imo_proofbench"
FORMS = ("text", "md", "latex", "csv", "html")


def written(run, form, *flags):
    return html.unescape(command("report", run, "--format", form, *flags).out)


def test_peoples_marks_and_their_estimate_are_in_every_format(judge_server):
    judged_proofs(judge_server, [f"A {('sound', 'flawed')[n % 2]} proof {n}." for n in range(40)])
    rows = [row | {"mark": 7 * ("sound" in row["response"])} for row in reviewed("run", "--spot-check", 10)]
    assert command("grade", "run", "--marks", save_sheet(rows)).code == 0
    flawed, check = sum(row["mark"] == 0 for row in rows), summary("run", PROOFS)["marks"]["spot_check"]

    audit = reported("run")[PROOFS]["audit"]
    assert (audit["marks_by_people"]["value"], audit["marks_changed"]["value"]) == (10, flawed)
    assert audit["spot_check_agreement"]["value"] == 100 - 10 * flawed
    assert figures(audit["spot_check_estimate"]) == pytest.approx([100 * check[k] for k in ("estimate", "low", "high")])
    for form in FORMS:
        assert "10 of the 40 marks are people's" in written("run", form)
        assert f"They would give the whole run about {100 * check['estimate']:.1f}" in written("run", form)
    assert "10 of the 40 marks are people's" in written("run", "md", "--card")
    packets = packets_of(command("report", "run", "--format", "html").out)
    samples = [packets[f"samples-{place}-0"]["samples"][0] for place in range(40)]
    assert [sample["overruled"] for sample in samples if sample["route"] == "person"] == [1] * 10


def test_the_users_golds_stand_beside_the_score_and_are_listed_in_the_protocol(tmp_path):
    golds = write_jsonl(tmp_path / "golds.jsonl", [{"id": "p0", "gold": "2", "why": "a misprint"}])
    run = make_run(tmp_path / "a", outcomes(4, {0}), golds=golds)
    assert reported(run)[ANSWERS]["protocol"]["golds"] == {"p0": {"gold": "2", "published": "1", "why": "a misprint"}}
    for form in FORMS:
        assert "own golds replace 1 of the published ones" in written(run, form)
    assert "p0 is 2, not 1 (a misprint)" in written(run, "text").partition("Protocol")[2]


def test_the_score_without_invalid_judgments_is_shown_and_a_broken_judge_is_called_so(judge_server):
    judge_server.reply = lambda body: "No idea." if "obscure" in prompt_of(body) else "<points>7 out of 7</points>"
    judged_proofs(judge_server, ["An obscure proof.", "A plain proof."], allow_invalid_judgments=True)
    result = reported("run")[PROOFS]
    assert (result["metrics"]["score"]["value"], result["audit"]["score_without_invalid"]["value"]) == (50, 100)
    assert "score_without_invalid" in written("run", "text")
    assert "Only 50% of the judgments are valid" in written("run", "md", "--card")
