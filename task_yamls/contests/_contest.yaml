include: ../_final_answer.yaml
test_split: train
metadata:
  mathbench: {samples: 16}
