"""Telling the harness's model from any other."""

from typing import Any

from mathbench_common.files import digest
from mathbench_tasks.config.identity import describe_model
from mathbench_tasks.harness.caller import Caller
from mathbench_tasks.runs.records import Model

_NAMING_ATTRIBUTES = ("pretrained", "model", "base_url", "revision", "peft", "delta", "lora_local_path")


def model_of(caller: Caller, name: str | None) -> Model:
    lm = caller.lm
    if caller.kind:
        return describe_model(caller.kind, caller.args, name, _weights(lm))
    described = dict(getattr(lm, "model_args", None) or {})
    described |= {key: value for key in _NAMING_ATTRIBUTES if isinstance(value := vars(lm).get(key), str)}
    return describe_model(type(lm).__name__, described, name, _weights(lm))


def _weights(lm: Any) -> str | None:
    if "HFLM" not in (ancestor.__name__ for ancestor in type(lm).__mro__):
        return None
    if isinstance(lm.pretrained, str):
        return getattr(lm.config, "_commit_hash", None)
    # A model handed over in memory, as a training loop does, keeps its name while its weights change.
    tensors = (weight.detach().flatten() for weight in lm.model.parameters() if not weight.is_meta)
    return digest([tensor[:: max(1, len(tensor) // 16)].float().tolist() for tensor in tensors])[:16]
