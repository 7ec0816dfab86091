"""Two runs paired by problem, and the decision on them."""
