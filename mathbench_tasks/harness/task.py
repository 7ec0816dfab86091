"""The one task class that every YAML names.

It gives the harness no requests. In `apply_filters` the session asks the harness's model itself, so that each reply
is saved when it ends, and only then are the instances made, already answered and graded.
"""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from lm_eval.api.instance import Instance
from lm_eval.api.task import ConfigurableTask

from mathbench_common.redaction import redact
from mathbench_tasks.config.settings import check_metadata, options_for
from mathbench_tasks.config.task_plan import TaskPlan
from mathbench_tasks.errors import OptionError
from mathbench_tasks.harness.caller import find_caller, plain_errors
from mathbench_tasks.harness.rescue import rescue
from mathbench_tasks.harness.session import Session
from mathbench_tasks.items import Grade, Problem
from mathbench_tasks.logs import show_logs
from mathbench_tasks.responses.placed import PlacedTask
from mathbench_tasks.runs.logged import METADATA_KEY, LoggedRun
from mathbench_tasks.runs.records import TaskSummary
from mathbench_tasks.suites.common.measures import Metric

log = logging.getLogger(__name__)

_FILTER = "none"
_STDERR = "_stderr"
_UNSCORED = "bypass"


class _Docs(list[dict[str, Any]]):
    """All that the harness asks of a data set."""

    features: ClassVar[dict[str, None]] = dict.fromkeys(("id", "prompt", "gold"))


class MathbenchTask(ConfigurableTask):  # type: ignore[misc]
    def __init__(self, config: Mapping[str, Any]) -> None:
        show_logs()
        own = {key: value for key, value in config.items() if key not in ("class", "suite")}
        self._given_metadata = own.get("metadata") or {}
        with plain_errors():
            if own["doc_to_text"] != "prompt" or own.keys() & {"description", "gen_prefix", "filter_list", "repeats"}:
                raise OptionError(f"{own['task']}: change the prompt and the repeats with `prompts` and `samples`.")
            options = options_for(own["task"], self._given_metadata)
            self._whole = TaskPlan.load(config["suite"](own["task"], options, own.get("dataset_name")))
        self.plan = self._whole
        self._positions: Sequence[int] = range(len(self._whole.problems))
        self._session: Session | None = None
        self.scoring = True
        self._listed: dict[str, Metric] = {}
        self._errors: Mapping[str, float] = {}
        metadata = redact(self._given_metadata) | {"version": self._whole.suite.version}
        super().__init__(config=own | {"metadata": metadata, "metric_list": []})

    def download(self, *args: Any, **kwargs: Any) -> None:
        self.dataset = {"test": _Docs(problem.to_json() for problem in self._whole.problems)}

    def override_metric(self, metric_name: str) -> None:
        """Called under `--predict_only`."""
        self.scoring = False

    def build_all_requests(
        self,
        *,
        limit: int | None = None,
        samples: Sequence[int] | None = None,
        system_instruction: str | None = None,
        apply_chat_template: bool = False,
        chat_template: Callable[..., Any] | None = None,
        **_: Any,
    ) -> None:
        def render(problem: Problem) -> Any:
            doc = problem.to_json()
            return self.fewshot_context(
                doc,
                num_fewshot=0,
                system_instruction=system_instruction,
                apply_chat_template=apply_chat_template,
                fewshot_as_multiturn=True,
                chat_template=chat_template,
            )

        with plain_errors():
            self._positions = self._whole.positions(limit, samples)
            self.plan = self._whole.narrowed(limit, samples)
            self._instances: list[Instance] = []
            if (caller := find_caller()) is None:  # someone is looking at the prompts
                self._session = None
                for index, problem in enumerate(self.plan.problems):
                    self._instances += self._instances_of(index, render(problem), self.plan.samples)
                return
            ours = [task for task in caller.tasks.values() if isinstance(task, MathbenchTask)]
            session = self._session = Session(caller) if self is ours[0] else ours[0]._require_session()
            self.scoring = self.scoring and session.shard is None
            self.render = render
            if self is ours[0]:
                check_metadata(self._given_metadata, caller.tasks)
            if caller.write_out:
                log.info("%s, first prompt:\n%s", self.task_name, self.plan.problems[0].prompt)
            if self is ours[-1]:
                session.prepare(ours)

    def apply_filters(self) -> None:
        session = self._require_session()
        with plain_errors():
            try:
                if not session.finished:
                    session.finish()
            except Exception:
                others = {name: task for name, task in session.caller.tasks.items() if name not in session.placed}
                if session.ranks.size == 1:
                    rescue(others, session.placed[self.task_name].folder.path / "other_tasks")
                raise
            # The harness looks at a task's first instance even when it has no documents.
            self._instances = [Instance("generate_until", {}, ("", {}), 0, (self.task_name, -1, 0))]
            if session.ranks.reports:
                self._report(session.placed[self.task_name])

    def _require_session(self) -> Session:
        if self._session is None:
            raise OptionError(f"{self.task_name} can be scored only through lm_eval's evaluate or simple_evaluate.")
        return self._session

    def _report(self, placed: PlacedTask) -> None:
        """Hand the harness what the run folder holds."""
        task, folder = self.task_name, placed.folder
        record = placed.record
        summary = folder.summary().tasks[task] if self.scoring else None
        logged = LoggedRun(run_dir=folder.path, record=record, summary=summary)
        self.config.metadata[METADATA_KEY] = logged.model_dump(mode="json")
        if self._require_session().shard:
            return
        if summary:
            self._listed, self._errors = self._metrics_to_list(summary), summary.stderr
        scored = folder.scored(task) if summary else None
        saved = folder.responses(task, record.generation)
        contexts = {question.position: question.context for question in self._require_session().questions.get(task, ())}
        self._instances = []
        for index, problem in enumerate(placed.problems):
            context = contexts.get(index, problem.prompt)
            for instance in self._instances_of(index, context, record.samples_of(problem.id), record.generation.kwargs):
                text = saved.get(problem.id, instance.idx).text
                instance.resps = [text.encode("utf-8", "replace").decode()]  # the harness's log cannot hold surrogates
                instance.filtered_resps[_FILTER] = scored[index].grades[instance.idx] if scored else instance.resps[0]
                self._instances.append(instance)

    def _instances_of(self, index: int, context: Any, samples: int, kwargs: Any = None) -> list[Instance]:
        doc = self.dataset["test"][self._positions[index]]
        arguments = (context, self.config.generation_kwargs if kwargs is None else kwargs)
        return [Instance("generate_until", doc, arguments, idx, (self.task_name, index, 1)) for idx in range(samples)]

    def _metrics_to_list(self, summary: TaskSummary) -> dict[str, Metric]:
        suite = self.plan.suite
        listed = {name: suite.metric(name) for name in summary.metrics if suite.lists(name)}
        widest = [name for name in summary.metrics if name.startswith("pass@")][-1:]
        return listed | {name: suite.metric(name) for name in widest}

    def doc_iterator(self, *, rank: int = 0, world_size: int = 1, **_: Any) -> Iterator[tuple[int, Any]]:
        """In the order asked for: the harness's own mislabels documents when `--samples` is not sorted."""
        docs = [(index, self.dataset["test"][position]) for index, position in enumerate(self._positions)]
        return iter(docs[rank::world_size])

    def process_results(self, doc: Mapping[str, Any], results: Sequence[Grade]) -> dict[str, Any]:
        if not self.scoring:
            return {_UNSCORED: None}
        shares = self.config.process_results(doc, results)
        row = {}
        for name, metric in self._listed.items():
            row[name] = shares[name]
            if metric.has_stderr:  # a metric of this name, listed after its own, fills the ± column
                row[name + _STDERR] = None
        return row

    def aggregation(self) -> dict[str, Callable[[Sequence[Any]], Any]]:
        reducers: dict[str, Callable[[Sequence[Any]], Any]] = {_UNSCORED: lambda _: "not scored"}
        for name, metric in self._listed.items():
            reducers |= {name: metric.value, name + _STDERR: partial(self._stderr, name)}
        return reducers

    def higher_is_better(self) -> dict[str, bool]:
        return {name: metric.higher_is_better for name, metric in self._listed.items()}

    def _stderr(self, name: str, _: Sequence[None]) -> float | str:
        return self._errors.get(name, "N/A")
