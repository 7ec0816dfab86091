"""One call of `lm_eval.evaluate`, as all of our tasks in it share it: check, generate, save, grade."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from mathbench_tasks.config.settings import check_data_option
from mathbench_tasks.errors import OptionError
from mathbench_tasks.gate.running import GatedQueue, RunningGate, plan_gates
from mathbench_tasks.grading.golds import with_own_golds
from mathbench_tasks.grading.grades import grade
from mathbench_tasks.grading.judging import check_judges
from mathbench_tasks.harness.caller import Caller
from mathbench_tasks.harness.generation import DrawQueue, generate
from mathbench_tasks.harness.identity import model_of
from mathbench_tasks.harness.posing import pose
from mathbench_tasks.harness.ranks import ranks_of
from mathbench_tasks.harness.rescue import rescue
from mathbench_tasks.harness.solvers import solver_for
from mathbench_tasks.responses.draws import Draw, Question
from mathbench_tasks.responses.feeding import Save
from mathbench_tasks.responses.placed import PlacedTask, folders_of, open_for_responses
from mathbench_tasks.responses.replay import plan_replays
from mathbench_tasks.responses.saving import ResponseSaver
from mathbench_tasks.responses.shards import Shard
from mathbench_tasks.runs.folder import fresh_run_dir, new_ticket

if TYPE_CHECKING:
    from mathbench_tasks.harness.task import MathbenchTask

log = logging.getLogger(__name__)


class Session:
    """We ask the harness's model ourselves, once the harness has generated its other tasks."""

    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self.ranks = ranks_of(caller)
        self.solver = solver_for(caller)
        self.placed: dict[str, PlacedTask] = {}
        self.questions: dict[str, list[Question]] = {}
        self._scoring: list[str] = []
        self._gates: list[RunningGate] = []
        self._claims = ExitStack()
        self._finished = False

    @property
    def reports(self) -> bool:
        return self.ranks.reports

    def aggregated(self, task: str) -> list[str]:
        """The task's metrics that the run's groups average."""
        return [
            entry.metric
            for group in self.caller.groups.values()
            if any(member.task_name == task for member in group.get_all_tasks())
            for entry in group.aggregate_metric_list or ()
        ]

    def prepare(self, tasks: Sequence["MathbenchTask"]) -> None:
        """Every check that can be made before the model's first request, then the run folders."""
        if self.ranks.idle:
            return
        check_data_option([task.plan.suite for task in tasks])
        ticket = self.ranks.leaders(new_ticket())
        fresh = fresh_run_dir(ticket)
        replays = plan_replays([task.plan for task in tasks], fresh)
        for task in tasks:
            plan, name = task.plan, task.plan.task
            if len(plan.problems) < self.caller.lm.world_size:
                raise OptionError(f"{name} has {len(plan.problems)} problems, and each rank needs one.")
            if name in replays:
                self.placed[name] = replays[name]
            else:
                model = model_of(self.caller, plan.suite.options.model_name, ticket)
                posed = pose(plan, self.solver, model, task.render, task.config.generation_kwargs, fresh)
                self.placed[name], self.questions[name] = posed
        self.placed = {task.name: task for task in with_own_golds(list(self.placed.values()))}
        self._scoring = [task.plan.task for task in tasks if task.scoring]
        live = [self.placed[name] for name in self.questions]
        self._gates = plan_gates(live, graded=self._scoring, ranks=self.ranks.size)
        if self.ranks.rank == 0:
            check_judges([self.placed[name].suite for name in self._scoring], ping=True)
            with ExitStack() as claims:
                open_for_responses(list(self.placed.values()), claims)
                self._claims = claims.pop_all()
            if self.caller.cached:
                log.warning("Our tasks do not use --use_cache. To resume them, run again with the same run_dir.")

    def finish(self) -> None:
        """Generate what is missing, then grade. If that fails, the work of the harness's own tasks is kept."""
        if self._finished or self.ranks.idle:
            return
        self._finished = True
        try:
            with self._claims:
                self._generate_alone()
            if self.ranks.rank == 0:
                for folder in grade([self.placed[name] for name in self._scoring], judges_checked=True):
                    log.info("Every metric and breakdown is in %s", folder.path / "summary.json")
        except Exception:
            if self.ranks.size == 1:
                others = {name: task for name, task in self.caller.tasks.items() if name not in self.placed}
                rescue(others, folders_of(self.placed.values())[0].path / "other_tasks")
            raise
        if self.caller.lm.world_size > 1:
            self.ranks.wait()

    def _generate_alone(self) -> None:
        with ExitStack() as locks:
            if self.ranks.rank == 0:
                # In one order for every job, so that two never wait for each other's lock.
                for folder in sorted(folders_of(self.placed.values()), key=lambda folder: folder.path):
                    locks.enter_context(folder.generating(Shard.writer()))
            self.ranks.wait()
            with ResponseSaver(self.placed[name] for name in self.questions) as saver:
                self._generate(saver)
            self.ranks.wait()

    def _generate(self, saver: ResponseSaver) -> None:
        draws = [
            draw for name, asked in self.questions.items() for draw in saver.missing(name, self.ranks.share(asked))
        ]
        if self._gates:
            queue = GatedQueue(self._gates, draws, saver, self.solver.slots)
            self._ask(queue, queue.save, saver)
            self.placed |= {task.name: task for task in queue.decided()}
        elif draws:
            self._ask(draws, saver.save if self.ranks.saves else lambda *_: None, saver)

    def _ask(self, queue: Sequence[Draw] | DrawQueue, save: Save, saver: ResponseSaver) -> None:
        options = [task.suite.options for task in saver.tasks.values()]
        generate(
            self.solver,
            queue,
            save,
            chunk_size=min((own.chunk_size for own in options if own.chunk_size), default=None),
            max_outage=max(own.max_outage for own in options),
            answered=saver.answered,
            progress=self.ranks.rank == 0,
        )
