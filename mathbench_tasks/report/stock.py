from mathbench_tasks.scores.stock import *  # noqa: F403
