"""A fitted rule at work: its file, and its decisions on new cases."""
