include: ../_proof.yaml
task: mathbench_proofs
title: Own proofs
