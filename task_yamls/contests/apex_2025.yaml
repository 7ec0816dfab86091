include: _contest.yaml
task: contest_apex_2025
title: Apex 2025
dataset_path: MathArena/apex_2025
dataset_kwargs:
  revision: ac8a641db12cc87be39e61ea89f2e04c80c5f2e7
dataset_rows: 12
