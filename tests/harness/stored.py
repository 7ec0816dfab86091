from pathlib import Path

from mathbench_tasks.runs.reader import open_run


def stored(run_dir, task="mathbench_sample"):
    """The replies in a run folder, finished or not, in the order of its problems and samples."""
    run = open_run(Path(run_dir), scores=False).tasks[task]
    replies = (run.response(problem, sample) for problem in run.problems for sample in range(run.record.samples))
    return [reply for reply in replies if reply]


def ending(reply):
    return reply.finish_reason, reply.input_tokens, reply.output_tokens
