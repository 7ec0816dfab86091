group: olympiadbench
task:
  - olympiadbench_open
  - olympiadbench_proof
aggregate_metric_list:
  - {metric: acc, weight_by_size: true}
  - {metric: empty_rate, weight_by_size: true}
  - {metric: truncated_rate, weight_by_size: true}
  - {metric: unfinished_rate, weight_by_size: true}
metadata:
  version: 1
