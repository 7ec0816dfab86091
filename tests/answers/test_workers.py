import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import pytest

from mathbench_tasks.answers import AnswerCase, check_answer, check_answers, same_answer
from mathbench_tasks.answers.pool import WorkerError, pool
from mathbench_tasks.answers.worker import CPU_SECONDS


def run_script(tmp_path, source):
    script = tmp_path / "script.py"
    script.write_text(source)
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120, check=True)
    return result.stdout.split()


def test_a_script_needs_no_main_guard_and_loads_nothing_heavy(tmp_path):
    source = """
import sys
from mathbench_tasks.answers import check_answer
print(check_answer("2x", r"\\boxed{x+x}").outcome, *{"torch", "lm_eval", "sympy", "mpmath"} & set(sys.modules))
"""
    assert run_script(tmp_path, source) == ["correct"]


def test_a_forked_child_starts_workers_of_its_own(tmp_path):
    source = """
import os
from mathbench_tasks.answers import check_answer
check_answer("2x", r"\\boxed{x+x}")
child = os.fork()
outcomes = {check_answer(f"{n}x", rf"\\boxed{{x \\cdot {n + bool(child)}}}").outcome for n in range(1, 40)}
if child:
    os.waitpid(child, 0)
print(*outcomes)
"""
    assert run_script(tmp_path, source) == ["correct", "incorrect"]


def test_threads_get_their_own_verdicts():
    def check(number):
        return check_answer(f"{number}t", rf"\boxed{{t \cdot {number + number % 2}}}").outcome

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(check, range(2, 82))) == ["correct", "incorrect"] * 40


def test_a_stalled_worker_is_killed_counted_and_not_remembered(monkeypatch):
    pool.close()
    check_answer("3w", r"\boxed{w+2w}")
    stalled = pool._idle[-1].process
    os.kill(stalled.pid, signal.SIGSTOP)
    with monkeypatch.context() as patch:
        patch.setattr("mathbench_tasks.answers.pool.STALL_SECONDS", 0.2)
        result = check_answer("4w", r"\boxed{w+3w}")
    assert (result.outcome, result.timed_out, result.extracted) == ("undecided", True, "w+3w")
    assert stalled.poll() is not None
    assert check_answer("4w", r"\boxed{w+3w}").outcome == "correct"


def test_waiting_for_a_core_does_not_change_a_verdict():
    check_answer("3v", r"\boxed{v+2v}")
    starved = pool._idle[-1].process
    os.kill(starved.pid, signal.SIGSTOP)
    threading.Timer(CPU_SECONDS + 0.3, os.kill, (starved.pid, signal.SIGCONT)).start()
    assert check_answer("4v", r"\boxed{v+3v}").outcome == "correct"


def test_the_clock_ends_a_process_inside_one_long_multiplication():
    source = "from mathbench_tasks.answers.evaluation.limits import cpu_clock as c; c.arm(); c.allow(0.1); 9**9**9"
    assert subprocess.run([sys.executable, "-c", source], timeout=120, check=False).returncode == -signal.SIGPROF


def test_a_worker_that_died_while_idle_is_replaced():
    check_answer("5w", r"\boxed{w+4w}")
    for worker in pool._idle:
        worker.process.kill()
        worker.process.wait()
    assert check_answer("6w", r"\boxed{w+5w}").outcome == "correct"


@pytest.mark.parametrize("broken", ["executable", "path"])
def test_a_worker_that_cannot_start_is_an_error_and_plain_numbers_need_none(monkeypatch, tmp_path, broken):
    pool.close()
    monkeypatch.setattr(sys, broken, str(tmp_path / "missing") if broken == "executable" else [str(tmp_path)])
    assert check_answer("0.75", r"\boxed{\frac{3}{4}}").outcome == "correct"
    assert not same_answer("0.75", "0.76")
    with pytest.raises(WorkerError, match="start"):
        check_answer("7w", r"\boxed{w+6w}")


def test_a_batch_streams_in_order():
    endless = (AnswerCase(number, rf"\boxed{{{number + number % 2} \cdot 1}}") for number in count())
    assert [each.outcome for each in islice(check_answers(endless), 600)] == ["correct", "incorrect"] * 300


def test_equal_answers_are_compared_once(monkeypatch):
    requests = []
    ask = pool.ask
    monkeypatch.setattr(pool, "ask", lambda *request: requests.append(request) or ask(*request))
    cases = [AnswerCase("8w", rf"Try {number}: \boxed{{w+7w}}") for number in range(1200)]
    assert {each.outcome for each in check_answers(cases)} == {"correct"}
    assert len(requests) == 1


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [("12", "012.0", True), ("n(n+1)", "n^2+n", True), ("x = 3", "3", True), ("3", "3, 4", False), ("2k", "2j", False)],
)
def test_same_answer_is_symmetric(a, b, expected):
    assert same_answer(a, b) is same_answer(b, a) is expected


@pytest.mark.parametrize("length", [60, 1400, 11_000, 200_000])
@pytest.mark.parametrize(
    "piece", ["9^", "9!", "(", "x=", "1,", r"\sqrt", r"\sum_{k=1}^{99}", r"\pm 1", "7", r"\boxed{"]
)
def test_a_looping_answer_is_stopped_by_its_size_and_not_by_the_clock(piece, length):
    result = check_answer("f(x) = x + c", r"\boxed{" + piece * (length // len(piece)) + "2}")
    assert result.outcome != "correct"
    assert not result.timed_out
    assert "checker failed" not in result.reason


def test_a_long_gap_costs_no_time():
    assert check_answer("x + 2", r"\boxed{2 +" + " " * 11_000 + "x}").outcome == "correct"


def test_model_text_is_never_run(tmp_path):
    target = tmp_path / "ran"
    assert check_answer("1", rf"\boxed{{open('{target}', 'w').write('x')}}").outcome != "correct"
    assert not target.exists()
