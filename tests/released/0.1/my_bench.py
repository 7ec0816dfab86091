# my_bench.py, anywhere that Python can import it
from mathbench_tasks.data.dataset import Schema
from mathbench_tasks.data.sources import HubFile
from mathbench_tasks.items import Problem
from mathbench_tasks.suites.common import roles
from mathbench_tasks.suites.common.final_answers import FinalAnswerSuite, gold_of
from mathbench_tasks.suites.common.suite import as_hook


class MyBench(FinalAnswerSuite):
    default_samples = 4
    schema = Schema("id", ("question", "answer", "year"))
    source = HubFile(name="my/test.jsonl", repository="lab/my-bench", revision="COMMIT", path="test.jsonl", rows=30)
    solver_role = roles.ANSWER_SOLVER

    def problem(self, row):
        question = row.text("question")
        prompt = self.template(self.solver_role).fill(problem=question)
        return Problem(row.label("id"), prompt, question, gold_of(row, "answer"), tags={"year": row.label("year")})


process_results = as_hook(MyBench)
