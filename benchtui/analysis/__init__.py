"""What the rows mean: verdicts, history, the state of the checks, pivots and curves."""
