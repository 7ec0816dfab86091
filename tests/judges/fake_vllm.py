"""The part of vLLM 0.35 that the back end calls, with that release's names and no others."""

from dataclasses import dataclass
from enum import Enum
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace


class RequestOutputKind(Enum):
    CUMULATIVE = 0
    FINAL_ONLY = 2


@dataclass(kw_only=True)
class SamplingParams:
    temperature: float = 1.0
    top_p: float = 1.0
    top_k: int = 0
    seed: int | None = None
    max_tokens: int | None = 16
    repetition_penalty: float = 1.0
    detokenize: bool = True
    output_kind: RequestOutputKind = RequestOutputKind.CUMULATIVE


def tokens_input(prompt_token_ids):
    return {"type": "token", "prompt_token_ids": prompt_token_ids}


class FakeVllm:
    """`answer(prompt_tokens)` gives a request's tokens and finish reason. The last request added ends first."""

    def __init__(self, answer, context=400):
        self.answer = answer
        self.context = context
        self.events = []
        self.options = []
        self.sampling = []
        self._waiting = []

    def modules(self):
        contents = {
            "vllm": {"LLM": self.llm},
            "vllm.inputs": {"tokens_input": tokens_input},
            "vllm.sampling_params": {"SamplingParams": SamplingParams, "RequestOutputKind": RequestOutputKind},
        }
        for name, members in contents.items():
            module = ModuleType(name)
            vars(module).update(members, __spec__=ModuleSpec(name, None))
            yield name, module

    def llm(self, model, **options):
        known = {"revision", "tokenizer_revision", "trust_remote_code", "dtype", "quantization", "seed"}
        assert options.keys() <= known | {"max_model_len", "tensor_parallel_size", "gpu_memory_utilization"}
        self.events.append("load")
        self.options.append(options)
        engine = SimpleNamespace(
            add_request=self._add_request,
            has_unfinished_requests=lambda: bool(self._waiting),
            step=self._step,
            engine_core=SimpleNamespace(shutdown=self._shutdown),
        )
        recommended = {"temperature": 0.6, "top_p": 0.95, "max_tokens": 3, "repetition_penalty": 1.1}
        model_config = SimpleNamespace(
            max_model_len=options.get("max_model_len", self.context), get_diff_sampling_param=lambda: recommended
        )
        return SimpleNamespace(llm_engine=engine, model_config=model_config)

    def _add_request(self, request_id, prompt, params):
        assert prompt["type"] == "token"
        self.sampling.append(params)
        self._waiting.append((request_id, prompt["prompt_token_ids"]))
        return f"{request_id}-internal"

    def _step(self):
        request_id, prompt = self._waiting.pop()
        tokens, reason = self.answer(prompt)
        completion = SimpleNamespace(text="", token_ids=tokens, finish_reason=reason)
        return [SimpleNamespace(request_id=request_id, finished=True, outputs=[completion])]

    def _shutdown(self):
        self.events.append("shutdown")
        self._waiting.clear()
