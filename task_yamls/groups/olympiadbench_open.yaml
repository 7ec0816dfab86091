# The figure that is comparable with the paper's.
group: olympiadbench_open
task:
  - olympiadbench_oe_to_maths_en_comp
  - olympiadbench_oe_to_maths_zh_cee
  - olympiadbench_oe_to_maths_zh_comp
  - olympiadbench_oe_to_physics_en_comp
  - olympiadbench_oe_to_physics_zh_cee
  - olympiadbench_oe_mm_maths_en_comp
  - olympiadbench_oe_mm_maths_zh_cee
  - olympiadbench_oe_mm_maths_zh_comp
  - olympiadbench_oe_mm_physics_en_comp
  - olympiadbench_oe_mm_physics_zh_cee
aggregate_metric_list:
  - {metric: acc, weight_by_size: true}
  - {metric: empty_rate, weight_by_size: true}
  - {metric: truncated_rate, weight_by_size: true}
  - {metric: unfinished_rate, weight_by_size: true}
metadata:
  version: 1
