"""A saved run's figures with their intervals, as the gate and the reports read them."""
