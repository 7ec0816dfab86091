"""What the page holds, read without a browser."""

import json
import random
import shutil
from base64 import b64encode

from tests.report.making import RIGHT, command, make_run, packets_of
from tests.support.rows import gpqa_row


def test_gpqa_text_is_left_out_unless_asked_for(tmp_path):
    run = make_run(tmp_path / "a", [["The flask is blue. \\boxed{A}"]], [gpqa_row(1)], "gpqa_diamond_boxed")
    plain, asked = (command("report", run, "--format", "html", *flag).out for flag in ([], ["--include-confidential"]))
    for text in ("Which label", "wrong 1a", "flask is blue"):
        assert text not in plain + str(packets_of(plain))
        assert text in str(packets_of(asked))


def test_long_reasoning_is_shortened_only_as_far_as_the_size_demands(tmp_path):
    chance = random.Random(0)
    thoughts = [f"start {b64encode(chance.randbytes(30_000)).decode()} end" for _ in range(60)]
    run = make_run(tmp_path / "a", [[f"<think>{thought}</think>{RIGHT}"] for thought in thoughts])
    whole, small = (command("report", run, "--format", "html", *flag).out for flag in ([], ["--max-size", "1"]))
    assert "was shortened" not in whole
    assert packets_of(whole)["samples-7-0"]["samples"][0]["reasoning"]["raw"] == thoughts[7]

    samples = [packets_of(small)[f"samples-{place}-0"]["samples"][0] for place in range(60)]
    cut = [sample["reasoning"]["raw"] for sample in samples if "left out" in sample["reasoning"]["raw"]]
    assert 700_000 < len(small.encode()) < 1_000_000
    assert f"the middle of the reasoning in {len(cut)} " in small
    assert {(text[:5], text[-3:]) for text in cut} == {("start", "end")}
    assert {sample["final"]["raw"] for sample in samples} == {RIGHT}


def test_a_figure_that_is_gone_is_said_to_be_missing(tmp_path, shared):
    folder = shared / "data/olympiadbench_sample"
    row = json.loads((folder / "OE_MM_maths_en_COMP.sample.json").read_text())[0]
    images = tmp_path / "images"
    images.symlink_to(folder / "images")
    run = make_run(tmp_path / "a", [[RIGHT]], [row], "olympiadbench_oe_mm_maths_en_comp")
    images.unlink()
    shutil.rmtree(tmp_path / "a-inputs")
    packets = packets_of(command("report", run, "--format", "html").out)
    assert "cannot be read" in packets[f"figure-{packets['problem-0']['figures'][0]}"]["missing"]
