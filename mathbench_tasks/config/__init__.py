"""What a run is to be: its options, its tasks and their problems, and the identity of its model."""
