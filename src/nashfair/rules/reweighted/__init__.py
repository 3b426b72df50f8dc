"""`reweighted`: a rule that keeps the group limits and never reads the group."""
