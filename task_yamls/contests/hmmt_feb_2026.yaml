include: _contest.yaml
task: contest_hmmt_feb_2026
title: HMMT February 2026
dataset_path: MathArena/hmmt_feb_2026
dataset_kwargs:
  revision: 02fba4f74d8e68e73e66a02d540fd979c05c274c
dataset_rows: 33
