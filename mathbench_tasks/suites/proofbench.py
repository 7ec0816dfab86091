"""IMO-ProofBench: 60 proofs, marked 0, 1, 6 or 7 by judges who hold the reference (arXiv 2511.01846)."""

from collections.abc import Sequence
from typing import ClassVar

from mathbench_tasks.data.dataset import Schema
from mathbench_tasks.data.rows import Row
from mathbench_tasks.items import Grade, Problem
from mathbench_tasks.suites.common import roles
from mathbench_tasks.suites.common.imobench import imobench_file
from mathbench_tasks.suites.common.measures import Metric, Shares, mean_score
from mathbench_tasks.suites.common.proofs import FULL_MARKS, POINTS_METRICS, ProofSuite, points_shares
from mathbench_tasks.suites.common.suite import as_hook

SETS = ("basic", "advanced")


class ProofBench(ProofSuite):
    title = "IMO-ProofBench"
    main_tag = "level"
    headline = ("score",)
    metrics: ClassVar[dict[str, Metric]] = POINTS_METRICS
    schema = Schema("Problem ID", ("Problem", "Solution", "Grading guidelines"))
    source = imobench_file(
        "proofbench_v2.csv", 60, sha256="aa8b813dbd4068137e3d165e5da228f6e0e1cc85a91c37883e1791b954e43af0"
    )
    solver_role = roles.PROOF_SOLVER

    def problem(self, row: Row) -> Problem:
        problem_id, statement = row.label("Problem ID"), row.text("Problem")
        return Problem(
            id=problem_id,
            prompt=self.template(self.solver_role).fill(problem=statement),
            statement=statement,
            gold=row.text("Solution"),
            tags={
                "set": next((name for name in SETS if problem_id.lower().startswith(f"pb-{name}-")), "other"),
                "level": row.label("Level", "unknown"),
                "category": row.label("Category", "unknown"),
            },
            details={"guidelines": row.text("Grading guidelines")},
        )

    def name_verdict(self, value: float) -> str:
        return f"{value * FULL_MARKS:.3g} out of {FULL_MARKS}"

    @staticmethod
    def measure(problem: Problem, grades: Sequence[Grade]) -> Shares:
        score = mean_score(grades)
        by_set = {f"score_{name}": score if problem.tags["set"] == name else None for name in SETS}
        return {"score": score, **by_set} | points_shares(grades)


process_results = as_hook(ProofBench)
