include: _contest.yaml
task: contest_hmmt_nov_2025
title: HMMT November 2025
dataset_path: MathArena/hmmt_nov_2025
dataset_kwargs:
  revision: 118dbfb45c4c9467c672268ed55166642897aa46
dataset_rows: 30
