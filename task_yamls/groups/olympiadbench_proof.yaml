group: olympiadbench_proof
task:
  - olympiadbench_tp_to_maths_en_comp
  - olympiadbench_tp_to_maths_zh_cee
  - olympiadbench_tp_to_maths_zh_comp
  - olympiadbench_tp_to_physics_en_comp
  - olympiadbench_tp_mm_maths_en_comp
  - olympiadbench_tp_mm_maths_zh_cee
  - olympiadbench_tp_mm_maths_zh_comp
  - olympiadbench_tp_mm_physics_en_comp
aggregate_metric_list:
  - {metric: acc, weight_by_size: true}
  - {metric: empty_rate, weight_by_size: true}
  - {metric: truncated_rate, weight_by_size: true}
  - {metric: unfinished_rate, weight_by_size: true}
metadata:
  version: 1
