from mathbench_tasks.scores.graded import *  # noqa: F403
