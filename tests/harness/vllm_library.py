"""A stand-in for vLLM 0.35, which has no CPU build, under the harness's real model classes.

It has that release's names for all that the harness and we call. Its engine decodes one token a step for each of
`max_num_seqs` requests, and gives a free slot to the request that has waited longest.
"""

import heapq
import itertools
import sys
from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from unittest import mock

from tests.judges import fake_vllm


@dataclass(kw_only=True)
class SamplingParams(fake_vllm.SamplingParams):
    stop: list[str] | None = None
    skip_special_tokens: bool = True
    spaces_between_special_tokens: bool = True


class Engine:
    def __init__(self, model_config, slots):
        self.model_config = model_config
        self.requests = []
        self.steps = self.most_held = 0
        self._slots = slots
        self._waiting = deque()
        self._running = []  # by the step at which each ends

    def answer(self, prompt, params):
        """A request's text, its number of tokens and its finish reason. Tests put their own here."""
        return f"seed {params.seed}", 1, "stop"

    def add_request(self, request_id, prompt, params, lora_request=None):
        self.requests.append(SimpleNamespace(prompt=prompt, params=params, lora=lora_request))
        self._waiting.append((request_id, prompt, params))
        self.most_held = max(self.most_held, len(self._waiting) + len(self._running))
        return f"{request_id}-internal"

    def has_unfinished_requests(self):
        return bool(self._waiting or self._running)

    def abort_request(self, request_ids):
        self._waiting = deque(request for request in self._waiting if request[0] not in request_ids)
        self._running = sorted(request for request in self._running if request[1] not in request_ids)

    def step(self):
        """All the steps up to the next in which a request ends, since those before it have no output."""
        assert self.has_unfinished_requests(), "the real engine would wait for ever"
        while self._waiting and len(self._running) < self._slots:
            request_id, prompt, params = self._waiting.popleft()
            text, tokens, reason = self.answer(prompt, params)
            completion = SimpleNamespace(text=text, token_ids=range(tokens), finish_reason=reason)
            output = SimpleNamespace(
                request_id=request_id,
                finished=True,
                prompt_token_ids=prompt.get("prompt_token_ids", [0]),
                outputs=[completion],
            )
            heapq.heappush(self._running, (self.steps + tokens, request_id, output))
        self.steps = self._running[0][0]
        outputs = []
        while self._running and self._running[0][0] == self.steps:
            outputs.append(heapq.heappop(self._running)[2])
        return outputs


class EngineArgs:
    def __init__(self, model, max_model_len=None, **_):
        self._model, self._context = model, max_model_len

    def create_model_config(self):
        from transformers import GenerationConfig

        own = GenerationConfig.from_pretrained(self._model).to_diff_dict()
        sampling = {name: own[name] for name in ("temperature", "top_p", "top_k", "repetition_penalty") if name in own}
        return SimpleNamespace(max_model_len=self._context or 4096, get_diff_sampling_param=lambda: sampling)


class LLM:
    def __init__(self, max_num_seqs=None, **args):
        self.model_config = EngineArgs(**args).create_model_config()
        self.llm_engine = Engine(self.model_config, max_num_seqs or 256)
        self._numbers = itertools.count()

    def generate(self, prompts, sampling_params, use_tqdm=True, lora_request=None):
        each = sampling_params if isinstance(sampling_params, list) else [sampling_params] * len(prompts)
        for prompt, params in zip(prompts, each, strict=True):
            self.llm_engine.add_request(str(next(self._numbers)), prompt, params, lora_request)
        outputs = []
        while self.llm_engine.has_unfinished_requests():
            outputs += self.llm_engine.step()
        return sorted(outputs, key=lambda output: int(output.request_id))


def _tokenizer(name, **_):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name)


def _remote(function=None, **_):
    """Ray's decorator, for a function that runs at once in this process."""
    return SimpleNamespace(remote=function) if function else _remote


_MODULES = {
    "vllm": {"LLM": LLM, "SamplingParams": SamplingParams, "TokensPrompt": dict, "TextPrompt": dict},
    "vllm.engine.arg_utils": {"EngineArgs": EngineArgs},
    "vllm.inputs": {"tokens_input": fake_vllm.tokens_input},
    "vllm.lora.request": {"LoRARequest": lambda *args: args},
    "vllm.renderers.hf": {"resolve_chat_template": lambda tokenizer, **_: tokenizer.chat_template},
    "vllm.sampling_params": {"SamplingParams": SamplingParams, "RequestOutputKind": fake_vllm.RequestOutputKind},
    "vllm.tokenizers": {"get_tokenizer": _tokenizer},
    "ray": {"remote": _remote, "get": list, "shutdown": lambda: None},
}


@contextmanager
def installed(folder):
    """While this lasts, `vllm` and `ray` are the stand-ins. `folder` gets the metadata that gives vLLM's version."""
    metadata = folder / "vllm-0.35.0.dist-info" / "METADATA"
    metadata.parent.mkdir()
    metadata.write_text("Name: vllm\nVersion: 0.35.0\n")
    for name, members in _MODULES.items():
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(members, __spec__=ModuleSpec(name, None))
    try:
        with mock.patch.object(sys, "path", [str(folder), *sys.path]):
            yield
    finally:
        for name in _MODULES:
            del sys.modules[name]
