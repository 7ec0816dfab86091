include: _aime.yaml
task: contest_aime_2026
title: AIME 2026
dataset_path: MathArena/aime_2026
dataset_kwargs:
  revision: d2de22f3c656b4f56cf8981212186377d1e23bc3
dataset_rows: 30
