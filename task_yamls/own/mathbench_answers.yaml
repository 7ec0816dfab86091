include: ../_final_answer.yaml
task: mathbench_answers
title: Own problems
