import json
import subprocess
import sys

import pytest
from pydantic import BaseModel, ValidationError

from mathbench_judges import JudgeConfig
from tests.judges.helpers import KEY

SERVER = {"provider": "openai", "model": "m", "base_url": "http://127.0.0.1:1/v1"}


def test_importing_the_package_loads_no_heavy_library():
    heavy = {"openai", "google.genai", "torch", "transformers", "genai_prices", "aiohttp", "mathbench_tasks"}
    code = f"import sys, mathbench_judges; print(sorted({heavy!r} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"concurency": 4}, "did you mean 'concurrency'"),
        ({"provider": "gemeni"}, "unknown provider 'gemeni'"),
        ({"thinking_level": "low"}, "openai cannot honour thinking_level"),
        ({"provider": "hf", "base_url": None, "mode": "batch"}, "hf cannot honour mode"),
        ({"provider": "vllm", "base_url": None, "images": True}, "vllm cannot honour images"),
        ({"provider": "gemini", "reasoning_effort": "low"}, "gemini cannot honour reasoning_effort"),
        ({"provider": "gemini", "thinking_level": "low", "thinking_budget": 9}, "not both"),
        ({"provider": "my.module:Judge", "mode": "batch"}, "cannot honour mode"),
        ({"base_url": None, "top_k": 5}, "has no top_k"),
        ({"base_url": "127.0.0.1:8000"}, "http or https"),
        ({"extra_body": {"n": 8}}, "may not set 'n'"),
        ({"extra_body": {"truncate_prompt_tokens": 100}}, "may not set"),
        ({"provider": "vertex"}, "needs your Google Cloud `project`"),
        ({"provider": "vertex", "project": "lab", "mode": "batch"}, "vertex cannot honour mode"),
        ({"provider": "hf", "base_url": None, "temperature": "omit"}, "cannot omit"),
        ({"reasoning_markers": ["END", "END"]}, "two different"),
        ({"concurrency": 0}, "concurrency"),
        ({"timeout": float("nan")}, "timeout"),
        ({"price": {"input": 1}}, "price.output"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(settings, complaint):
    with pytest.raises(ValidationError, match=complaint):
        JudgeConfig(**SERVER | settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"api_key": KEY},
        {"token": KEY},
        {"apikeys": KEY},
        {"api_key_env": KEY},
        {"extra_body": {"api_key": KEY}},
        {"base_url": f"http://host/v1?key={KEY}"},
        {"base_url": f"ftp://me:{KEY}@host"},
        {"base_url": f"http://me:{KEY}@host", "model": None},
    ],
)
def test_a_refusal_never_repeats_a_key_even_inside_another_model(settings):
    class Options(BaseModel):
        judges: list[JudgeConfig]

    with pytest.raises(ValidationError) as refusal:
        Options(judges=[SERVER | settings])
    assert "s3cret" not in f"{refusal.value} {refusal.value.errors()} {refusal.value.__context__}"


def test_credentials_in_an_address_are_not_shown():
    judge = JudgeConfig(**SERVER | {"base_url": f"http://me:{KEY}@127.0.0.1:1/v1/"})
    assert judge.public()["base_url"] == "http://127.0.0.1:1/v1"
    assert KEY not in f"{judge} {judge!r} {judge.public()} {judge.identity(1)}"


@pytest.mark.parametrize(
    "settings",
    [
        SERVER | {"extra_body": {"a": [1]}, "price": {"input": 1, "output": 2}, "temperature": 0},
        {"provider": "gemini", "model": "m", "images": False, "mode": "batch", "thinking_level": "HIGH"},
        {"provider": "gemini", "model": "m"},
        {"provider": "vllm", "model": "m", "revision": 123, "trust_remote_code": True},
    ],
)
def test_public_settings_build_the_same_judge_again(settings):
    judge = JudgeConfig(**settings)
    assert {JudgeConfig(**json.loads(json.dumps(judge.public()))), JudgeConfig(**judge.model_dump())} == {judge}


def test_an_address_from_the_environment_is_recorded_and_a_saved_judge_is_not_redirected(monkeypatch):
    hosted = JudgeConfig(provider="gemini", model="m")
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", "http://127.0.0.1:1")
    assert JudgeConfig(provider="gemini", model="m").public()["base_url"] == "http://127.0.0.1:1"
    assert JudgeConfig(**hosted.public()).base_url is None


def test_temperature_defaults_to_0_for_one_judgment_and_1_for_several():
    assert [JudgeConfig(**SERVER).identity(count)["temperature"] for count in (1, 2, 8)] == [0, 1, 1]
    assert JudgeConfig(**SERVER, temperature=0).identity(8)["temperature"] == 0


@pytest.mark.parametrize(
    "change",
    [
        {"mode": "batch", "concurrency": 99, "timeout": 1, "retries": 0, "poll_interval": 1},
        {"name": "other", "api_key_env": "OTHER", "price": {"input": 1, "output": 1}},
        {"base_url": "http://me:pw@127.0.0.1:1/v1/"},
        {"temperature": 0},
    ],
)
def test_transport_settings_do_not_change_a_judge(change):
    assert JudgeConfig(**SERVER | change).identity(1) == JudgeConfig(**SERVER).identity(1)


@pytest.mark.parametrize(
    "change",
    [
        {"model": "n"},
        {"base_url": "http://127.0.0.1:2/v1"},
        {"checkpoint": "step-400"},
        {"max_tokens": 9},
        {"temperature": 0.5},
        {"seed": 0},
        {"reasoning_effort": "high"},
        {"extra_body": {"min_p": 0.1}},
    ],
)
def test_what_can_change_a_verdict_changes_the_judge(change):
    assert JudgeConfig(**SERVER | change).identity(1) != JudgeConfig(**SERVER).identity(1)


def test_a_named_checkpoint_may_move_to_another_server():
    here = JudgeConfig(**SERVER, checkpoint="step-400")
    there = JudgeConfig(**SERVER | {"base_url": "http://127.0.0.1:2/v1"}, checkpoint="step-400")
    assert here.identity(1) == there.identity(1)
