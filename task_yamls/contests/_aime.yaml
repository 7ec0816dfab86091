include: _contest.yaml
doc_to_text: "{{problem}}\n\nThe answer is an integer from 0 to 999."
