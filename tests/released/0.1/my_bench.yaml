# my_bench.yaml
include: TASK_YAMLS/_base.yaml  # TASK_YAMLS is what `mathbench path` prints
task: my_bench
suite: !function my_bench.MyBench
process_results: !function my_bench.process_results
