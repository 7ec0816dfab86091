"""IMO-AnswerBench: 400 olympiad problems with short answers (arXiv 2511.01846)."""

from dataclasses import replace

from mathbench_tasks.data.dataset import Erratum, Schema
from mathbench_tasks.data.rows import Row
from mathbench_tasks.data.sources import Source
from mathbench_tasks.items import Problem
from mathbench_tasks.suites.common import roles
from mathbench_tasks.suites.common.final_answers import FinalAnswerSuite, gold_of
from mathbench_tasks.suites.common.imobench import imobench_file
from mathbench_tasks.suites.common.suite import as_hook


def _unshift(row: Row) -> dict[str, str]:
    problem, _, answer = row.text("Problem").rpartition("\n,")
    return {
        "Problem": problem,
        "Short Answer": answer.strip().strip('"'),
        "Category": row.text("Short Answer"),
        "Subcategory": row.optional("Category"),
        "Source": row.optional("Subcategory"),
    }


ERRATA = (
    Erratum(
        "imo-bench-algebra-036",
        "Short Answer",
        "Algebra",
        "a missing quote leaks the answer into the problem and shifts the columns",
        _unshift,
    ),
    Erratum(
        "imo-bench-geometry-004",
        "Short Answer",
        "45752",
        'a spreadsheet read the answer "4, 5" as a date',
        lambda _: {"Short Answer": "4, 5"},
    ),
)

# Published as a list with no space, which in a copy saved with semicolons would be refused as a possible decimal.
_BARE_LISTS = {("imo-bench-number_theory-068", "3,7")}


class AnswerBench(FinalAnswerSuite):
    title = "IMO-AnswerBench"
    main_tag = "category"
    default_samples = 8
    schema = Schema("Problem ID", ("Problem", "Short Answer"), ERRATA)
    source: Source = imobench_file(
        "answerbench_v2.csv", 400, sha256="275877a9d988d85278fad3a5f8a41d7f83393a60bf259531ec0a5161e6b21cf9"
    )
    solver_role = roles.ANSWER_SOLVER

    def problem(self, row: Row) -> Problem:
        if (row.label("Problem ID"), row.label("Short Answer")) in _BARE_LISTS:
            row = replace(row, separator=None)
        statement = row.text("Problem")
        return Problem(
            id=row.label("Problem ID"),
            prompt=self.template(self.solver_role).fill(problem=statement),
            statement=statement,
            gold=gold_of(row, "Short Answer"),
            tags={"category": row.label("Category", "unknown")},
        )


process_results = as_hook(AnswerBench)
