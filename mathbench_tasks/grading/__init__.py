"""From saved responses to grades, to the metrics of each problem, to the summary of the run."""
