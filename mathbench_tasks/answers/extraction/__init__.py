"""Find the answer that a final text commits to. Nothing here sees the gold. `rules.py` is the place to start."""
