"""The tasks of a run. The DAGs and the command line call the same functions."""
