"""One folder holds one model's responses."""

from pathlib import Path

import pytest

from mathbench_tasks.errors import RunError
from tests.support.running import Scripted, chat_model, evaluate, metrics, solve_sample

TASK = "mathbench_sample"


def right():
    return Scripted(lambda request: solve_sample(request.args[0]))


@pytest.mark.parametrize(
    ("first", "second"),
    [({}, {}), ({"model_name": "a"}, {"model_name": "b"}), ({"model_name": "a"}, {}), ({}, {"model_name": "b"})],
)
def test_a_second_checkpoint_of_a_custom_class_never_gets_the_first_ones_score(first, second):
    evaluate(TASK, {"run_dir": "run", **first}, right(), limit=2)
    model = Scripted()
    with pytest.raises(RunError, match="model_name"):
        evaluate(TASK, {"run_dir": "run", **second}, model, limit=2)
    assert model.requests == []


def test_the_name_that_the_error_offers_resumes_a_run_begun_without_one():
    evaluate(TASK, {"run_dir": "run"}, right(), limit=2)
    with pytest.raises(RunError, match='set model_name to "Scripted"'):
        evaluate(TASK, {"run_dir": "run"}, right(), limit=3)
    model = right()
    assert metrics(evaluate(TASK, {"run_dir": "run", "model_name": "Scripted"}, model, limit=3), TASK)["acc"] == 1
    assert len(model.requests) == 1


def test_a_folder_is_claimed_before_its_first_reply(solver_server):
    def slow(request):
        assert not list(Path("run").rglob("generations/*/*"))
        with pytest.raises(RunError, match="another model"):
            evaluate(TASK, {"run_dir": "run"}, **chat_model(solver_server))
        return solve_sample(request.args[0])

    assert metrics(evaluate(TASK, {"run_dir": "run"}, Scripted(slow), limit=1), TASK)["acc"] == 1
    assert solver_server.requests == []


def test_a_model_that_failed_before_its_first_reply_leaves_the_folder_free():
    with pytest.raises(ZeroDivisionError):
        evaluate(TASK, {"run_dir": "run"}, Scripted(lambda _: 1 / 0))
    assert metrics(evaluate(TASK, {"run_dir": "run"}, right(), limit=1), TASK)["acc"] == 1
