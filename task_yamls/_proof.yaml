# Include this to make a task of proofs, which judges mark by a rubric or a reference. docs/task-yaml.md lists the keys.
include: _base.yaml
suite: !function mathbench_tasks.suites.own.OwnProofs
process_results: !function mathbench_tasks.suites.own.process_proofs
test_split: null  # the only split, or else `test`
doc_to_text: problem
doc_to_target: solution
doc_to_rubric: rubric
doc_to_max_points: max_points
