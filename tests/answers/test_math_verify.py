import json
from concurrent.futures import ThreadPoolExecutor

import math_verify
from click.testing import CliRunner

from mathbench_tasks.answers import AnswerCase, check_with_math_verify
from mathbench_tasks.cli.check import check
from mathbench_tasks.items import Problem
from mathbench_tasks.options import Options
from mathbench_tasks.suites.answerbench import AnswerBench
from mathbench_tasks.suites.common.suite import Judging

ROWS = [
    {"id": "both", "gold": r"\frac12", "response": r"\boxed{0.5}"},
    {"id": "case", "gold": "r-2R", "response": r"\boxed{R-2r}"},
    {"id": "residue", "gold": "n=7m+2", "response": r"\boxed{n \equiv 2 \pmod 7}"},
    {"id": "none", "gold": "3", "response": "I give up."},
]


def test_the_verdicts_are_the_librarys_own_from_any_thread():
    cases = [AnswerCase(row["gold"], row["response"]) for row in ROWS]
    with ThreadPoolExecutor(1) as thread:
        found = thread.submit(lambda: [bool(result) for result in check_with_math_verify(cases)]).result()
    parse = math_verify.parse
    assert found == [math_verify.verify(parse(f"${case.gold}$"), parse(case.response)) for case in cases]


def test_the_option_grades_with_the_library_and_needs_no_judge():
    suite = AnswerBench("imo_answerbench", Options(grader="math_verify"))
    readings = suite.read((Problem(row["id"], "", "", row["gold"]), row["response"]) for row in ROWS)
    assert [reading.grade.score for reading in readings] == [1, 1, 0, 0]
    assert (suite.judging, suite.settings()["grader"]) == (Judging.NONE, "math_verify")


def test_the_command_lists_where_the_graders_differ(tmp_path):
    file = tmp_path / "rows.jsonl"
    file.write_text("\n".join(map(json.dumps, ROWS)))

    def printed(*flags):
        return CliRunner().invoke(check, [str(file), *flags], catch_exceptions=False).stdout

    results = json.loads(printed("--grader", "math_verify", "--format", "json"))["results"]
    assert [row["id"] for row in results if row["outcome"] == "correct"] == ["both", "case"]
    differences = json.loads(printed("--differences", "--format", "json"))["differences"]
    assert [(row["id"], row["symbolic"]["outcome"]) for row in differences] == [
        ("case", "incorrect"),
        ("residue", "correct"),
    ]
    assert "They differ on 2." in printed("--differences")
    assert "4 rows: 0 correct" in printed("--opened")
