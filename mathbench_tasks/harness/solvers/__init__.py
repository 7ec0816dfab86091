"""How to ask each of the harness's model classes so that none of its defaults changes a score."""

from mathbench_tasks.harness.caller import Caller
from mathbench_tasks.harness.solvers.api import ApiSolver, ChatSolver, CompletionsSolver
from mathbench_tasks.harness.solvers.base import Solver
from mathbench_tasks.harness.solvers.hf import HfSolver
from mathbench_tasks.harness.solvers.services import AnthropicSolver, LiteLlmSolver, SglangSolver
from mathbench_tasks.harness.solvers.vllm import VllmSolver

# By class name, most specific first: importing the classes themselves would load torch or vLLM.
_SOLVERS: dict[str, type[Solver]] = {
    "HFLM": HfSolver,
    "VLLM": VllmSolver,
    "LiteLLMChatCompletion": LiteLlmSolver,
    "LocalChatCompletion": ChatSolver,
    "AnthropicChat": AnthropicSolver,
    "SGLANGGENERATEAPI": SglangSolver,
    "LocalCompletionsAPI": CompletionsSolver,
    "TemplateAPI": ApiSolver,
}


def solver_for(caller: Caller, *, released_protocol: bool = False) -> Solver:
    ancestors = {ancestor.__name__ for ancestor in type(caller.lm).__mro__}
    solver = next((solver for name, solver in _SOLVERS.items() if name in ancestors), Solver)
    return solver(caller, released_protocol=released_protocol)
