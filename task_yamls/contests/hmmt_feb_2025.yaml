include: _contest.yaml
task: contest_hmmt_feb_2025
title: HMMT February 2025
dataset_path: MathArena/hmmt_feb_2025
dataset_kwargs:
  revision: 6fdc4277120810ff75aa22d2d5489b91f7a262a1
dataset_rows: 30
