"""The classes that a user's YAML names in place of an `include`, so that it holds no path of one machine."""

from mathbench_tasks.harness.task import MathbenchTask


class FinalAnswerTask(MathbenchTask):
    """`class: !function mathbench_tasks.FinalAnswerTask` stands for including `_final_answer.yaml`."""


class ProofTask(MathbenchTask):
    """`class: !function mathbench_tasks.ProofTask` stands for including `_proof.yaml`."""
