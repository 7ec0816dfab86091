"""A dozen problems of our own in AnswerBench's columns: the smoke test that needs no download."""

from pathlib import Path

from mathbench_tasks.data.sources import PackagedFile
from mathbench_tasks.suites.answerbench import AnswerBench
from mathbench_tasks.suites.common.suite import as_hook


class Sample(AnswerBench):
    title = "Sample problems"
    default_samples = 1
    source = PackagedFile(name="sample/sample.jsonl", revision="1", rows=12, path=Path(__file__).with_suffix(".jsonl"))


process_results = as_hook(Sample)
