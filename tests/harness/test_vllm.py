"""The harness's real vLLM model classes, over a stand-in for the library."""

import pytest

from tests.harness import vllm_library
from tests.support.running import evaluate, responses

pytestmark = pytest.mark.real
TASK = "mathbench_sample"


@pytest.fixture(scope="module", autouse=True)
def _library(tmp_path_factory):
    with vllm_library.installed(tmp_path_factory.mktemp("site")):
        yield


def load(folder, **args):
    from lm_eval.models.vllm_causallms import VLLM

    return VLLM(str(folder), **args)


def test_each_draw_has_its_own_seed_and_a_budget_that_keeps_the_prompt(tiny_model):
    model = load(tiny_model, max_model_len=300)
    for samples in (2, 4):
        results = evaluate(TASK, {"samples": samples, "run_dir": "run", "chunk_size": 4}, model, limit=3)
    assert len({text for own in responses(results, TASK).values() for text in own}) == 12
    engine = model.model.llm_engine
    assert (len(engine.requests), engine.most_held) == (12, 4)
    prompts = {sample["doc"]["prompt"] for sample in results["samples"][TASK]}
    for request in engine.requests:
        assert model.tokenizer.decode(request.prompt["prompt_token_ids"]) in prompts
        assert len(request.prompt["prompt_token_ids"]) + request.params.max_tokens == 300


def test_images_reach_vllm_in_order_beside_a_text_task(tmp_path):
    from lm_eval.models.vllm_vlms import VLLM_VLM

    from tests.suites.olympiad import COLOURS, IMAGE_TASK, SMALL_VLM, hub_file

    model = VLLM_VLM(SMALL_VLM, max_model_len=600)
    model.processor.image_processor.do_image_splitting = False
    options = {"samples": 2, "tasks": {IMAGE_TASK: {"data": hub_file(tmp_path / "rows.parquet")}}}
    results = evaluate([TASK, IMAGE_TASK], options, model, limit=1, apply_chat_template=True)
    request = next(request for request in model.model.llm_engine.requests if "multi_modal_data" in request.prompt)
    assert [image.getpixel((0, 0)) for image in request.prompt["multi_modal_data"]["image"]] == COLOURS
    assert request.prompt["prompt"].count("<image>") == 3
    assert 16 < request.params.max_tokens < 600 - 3 * 64
    assert len(set(responses(results, IMAGE_TASK)["1"])) == 2
