import csv

import pytest

from mathbench_tasks.options import Options
from mathbench_tasks.suites.answerbench import AnswerBench
from tests.servers import Completion
from tests.support.running import (
    boxed,
    evaluate,
    grades,
    judge_at,
    manifest,
    metrics,
    prompt_of,
    summary,
    write_responses,
)

TASK = "imo_answerbench"
PROSE = boxed(r"\text{whatever the oracle prefers}")


@pytest.fixture
def golds(real_data):
    """Read by another route than the product's, with the two corrections written out."""
    with (real_data / "imobench/answerbench_v2.csv").open(newline="") as file:
        published = {row["Problem ID"]: row["Short Answer"] for row in csv.DictReader(file)}
    return published | {"imo-bench-algebra-036": r"$Y(x)=A+\frac{B}{x}-x$", "imo-bench-geometry-004": "4, 5"}


def test_boxing_every_gold_scores_one(golds):
    file = write_responses("gold.jsonl", ((key, boxed(gold)) for key, gold in golds.items()))
    assert metrics(evaluate(TASK, {"responses": file, "run_dir": "run"}), TASK)["acc"] == 1.0
    categories = summary("run", TASK)["breakdowns"]["category"]
    assert [category["problems"] for category in categories.values()] == [100] * 4
    assert set(manifest("run", TASK)["data"]["errata"]) == {"imo-bench-algebra-036", "imo-bench-geometry-004"}


def test_every_gold_inside_unclosed_reasoning_scores_zero(golds):
    file = write_responses("gold.jsonl", ((key, f"<think>{boxed(gold)}") for key, gold in golds.items()))
    found = metrics(evaluate(TASK, {"responses": file}), TASK)
    assert (found["acc"], found["unfinished_rate"]) == (0, 1)


def test_errata_mend_the_two_rows_unless_switched_off(real_data):
    def load(**options):
        return {problem.id: problem for problem in AnswerBench(TASK, Options(**options)).load()[0]}

    mended, published = load(), load(errata=False)
    assert mended["imo-bench-algebra-036"].statement.endswith(r"\]")
    assert mended["imo-bench-algebra-036"].gold == r"$Y(x)=A+\frac{B}{x}-x$"
    assert [published[key].gold for key in mended if mended[key] != published[key]] == ["Algebra", "45752"]


def replay(judge_server, texts, **options):
    file = write_responses("responses.jsonl", (("sample-01", text) for text in texts))
    options = {"responses": file, "judges": [judge_at(judge_server)], **options}
    return evaluate("mathbench_sample", options, limit=1)


def test_the_cascade_sends_only_undecided_answers_and_records_the_route(judge_server):
    judge_server.reply = lambda _: rf"<thinking>Not \boxed{{Incorrect}}.</thinking>{boxed('Correct')}"
    results = replay(judge_server, [boxed(5), boxed(6), PROSE, "<think>"])
    found = grades(results, "mathbench_sample")["sample-01"]
    assert [(grade["route"], grade["score"]) for grade in found] == [
        ("symbolic", 1),
        ("symbolic", 0),
        ("judge", 1),
        ("rule", 0),
    ]
    assert len(judge_server.requests) == 1


def test_the_judge_grader_sees_the_problem_the_final_text_and_the_gold(judge_server):
    judge_server.reply = lambda _: boxed("Incorrect")
    results = replay(judge_server, [f"<think>PRIVATE</think>PUBLIC {boxed(5)}", ""], grader="judge")
    (prompt,) = map(prompt_of, judge_server.requests)
    assert all(part in prompt for part in ("What is $2 + 3$?", "PUBLIC", "<answer_key>\n5\n"))
    assert "PRIVATE" not in prompt
    assert metrics(results, "mathbench_sample")["acc"] == 0


def test_an_invalid_judgment_earns_nothing_and_leaves_the_answer_undecided(judge_server):
    judge_server.reply = lambda _: Completion(boxed("Correct"), finish="length")
    results = replay(judge_server, [PROSE], allow_invalid_judgments=True)
    found = metrics(results, "mathbench_sample")
    assert (found["acc"], found["undecided_rate"], found["judge_valid_rate"]) == (0, 1, 0)
    assert grades(results, "mathbench_sample")["sample-01"][0]["votes"][0]["verdict"] == "invalid (cut off)"
