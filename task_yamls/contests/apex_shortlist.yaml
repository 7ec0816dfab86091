include: _contest.yaml
task: contest_apex_shortlist
title: Apex Shortlist
dataset_path: MathArena/apex-shortlist
dataset_kwargs:
  revision: f3efdf224ef665f129ddaae37699f6098c65781b
dataset_rows: 47
