# Include this to make a task of problems with final answers. docs/task-yaml.md lists the keys.
include: _base.yaml
suite: !function mathbench_tasks.suites.own.OwnAnswers
process_results: !function mathbench_tasks.suites.own.process_results
test_split: null  # the only split, or else `test`
doc_to_text: problem
doc_to_target: answer
