"""AdvancedMathBench's VerifierBench: the model under test finds a proof's first error (arXiv 2607.11849)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import ClassVar

from mathbench_judges import Prompt
from mathbench_tasks.data.dataset import Schema
from mathbench_tasks.data.rows import Row
from mathbench_tasks.items import Grade, Problem, Status
from mathbench_tasks.metrics.scores import balanced_accuracy, balanced_f1
from mathbench_tasks.suites.common import roles
from mathbench_tasks.suites.common.advancedmath import AdvancedMathSuite, advancedmath_file, tags_of
from mathbench_tasks.suites.common.measures import Metric, Shares, mean_score, panel_health, rates
from mathbench_tasks.suites.common.suite import Judging, Reading, as_hook
from mathbench_tasks.suites.common.verdicts import LEVELS, NO_ERROR, parse_level, parse_verification

_CLEAN = str(NO_ERROR)


class VerifierBench(AdvancedMathSuite):
    """A problem's gold is the earliest faulty step, and the positive class is a correct proof."""

    version = 2
    title = "AdvancedMathBench VerifierBench"
    main_tag = "domain"
    headline = ("rough_bal_f1", "meta_ver_bal_f1")
    metrics: ClassVar[dict[str, Metric]] = {
        "rough_bal_f1": Metric(balanced_f1),
        "balanced_accuracy": Metric(balanced_accuracy),
        "meta_ver_bal_f1": Metric(balanced_f1),
    }
    tests_a_grader = True
    default_references = False
    example_reply = "<assessment>Sound.</assessment><errors></errors><first_error_step>-1</first_error_step>"
    schema = Schema("proof_id", ("problem", "domain", "steps", "annotation"))
    source = advancedmath_file("verifierbench", 888, "59997ab90eec9adce7f22fc395e610a04e247864b51a26f3683b98b194b056b6")
    solver_role = roles.VERIFIER
    judge_role = roles.META_VERIFIER
    judging = Judging.OPTIONAL

    def problem(self, row: Row) -> Problem:
        statement, reference, steps = row.text("problem"), row.optional("reference_solution"), row.texts("steps")
        if not steps:
            raise row.error('"steps" is empty')
        annotation = row.nested("annotation")
        fatal = annotation.integer("first_fatal_error_step", NO_ERROR, len(steps) - 1)
        recoverable = annotation.integers("recoverable_error_steps", NO_ERROR, len(steps) - 1)
        first_error = min((step for step in (fatal, *recoverable) if step != NO_ERROR), default=NO_ERROR)
        if row.flag("is_correct") not in (None, first_error == NO_ERROR):
            raise row.error('"is_correct" contradicts the annotation')
        template = self.template(self.solver_role)
        truth = {
            "reviewer_comment": annotation.optional("reviewer_comment"),
            "first_fatal_error_step": fatal,
            "recoverable_error_steps": recoverable,
        }
        return Problem(
            id=row.label("proof_id"),
            prompt=template.fill(**self.about_proof(template, statement, reference, steps)),
            statement=statement,
            gold=str(first_error),
            tags=tags_of(row),
            details={"steps": steps, "reference": reference, "annotation": truth},
        )

    def blank(self, status: Status, reason: str) -> Grade:
        return replace(super().blank(status, reason), panel=0.0 if self.panel else None)

    def read(self, replies: Iterable[tuple[Problem, str]]) -> Iterator[Reading]:
        for problem, text in replies:
            if verification := parse_verification(text, len(problem.details["steps"])):
                step = str(verification.first_error_step)
                agrees = (step == _CLEAN) == (problem.gold == _CLEAN)
                reason = f"first error at step {step}, annotated {problem.gold}"
                yield Reading(Grade(float(agrees), "agrees" if agrees else "disagrees", reason, step), parse_level)
            else:
                yield Reading(self.blank(Status.NO_ANSWER, "the reply is not a valid verification"))

    def judge_prompt(self, problem: Problem, text: str) -> Prompt:
        template, details = self.template(roles.META_VERIFIER), problem.details
        verification = parse_verification(text, len(details["steps"]))
        assert verification, "only valid verifications are referred"
        findings = _tagged(
            assessment=template.fence(verification.assessment), errors=template.fence(verification.errors)
        )
        proof = self.about_proof(template, problem.statement, details["reference"], details["steps"])
        truth = _tagged(**details["annotation"])
        return Prompt(template.fill(**proof, solution_verification=findings, human_ground_truth=truth))

    def name_verdict(self, value: float) -> str:
        return next((level for level, worth in LEVELS.items() if worth == value), f"{value:.3g}")

    def settle(self, problem: Problem, grade: Grade, value: float) -> Grade:
        """The meta-verdict is the grade's `panel`; its score stays the rough one."""
        return grade

    @staticmethod
    def measure(problem: Problem, grades: Sequence[Grade]) -> Shares:
        correct = problem.gold == _CLEAN
        rough, located = mean_score(grades), fmean(grade.extracted == problem.gold for grade in grades)
        shares: Shares = {
            "rough_accuracy": rough,
            **_by_class("rough", correct, rough),
            "balanced_accuracy": (correct, rough),
            "first_error_step_accuracy": located,
            "first_error_step_accuracy_incorrect": None if correct else located,
            "verifier_valid_rate": fmean(grade.status is Status.GRADED for grade in grades),
            **rates(grades),
        }
        if levels := [grade.panel for grade in grades if grade.panel is not None]:
            valid = (fmean(vote.value is not None for vote in grade.votes) if grade.votes else 0 for grade in grades)
            shares |= {**_by_class("meta_ver", correct, fmean(levels)), "meta_valid_rate": fmean(valid)}
            shares["judge_disagreement_rate"] = panel_health(grades)["judge_disagreement_rate"]
        return shares

    def confusion_cell(self, problem: Problem, grade: Grade) -> tuple[str, str | None]:
        return _polarity(problem.gold), _polarity(grade.extracted) if grade.extracted else None


def _polarity(step: str) -> str:
    return "correct" if step == _CLEAN else "incorrect"


def _tagged(**fields: object) -> str:
    return "\n\n".join(f"<{tag}>\n\n{value}\n\n</{tag}>" for tag, value in fields.items())


def _by_class(prefix: str, correct: bool, value: float) -> Shares:
    return {
        f"{prefix}_tpr": value if correct else None,
        f"{prefix}_tnr": None if correct else value,
        f"{prefix}_bal_f1": (correct, value),
    }


process_results = as_hook(VerifierBench)
