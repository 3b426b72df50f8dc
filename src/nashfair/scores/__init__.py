"""The classifier's word on each case, and how often it is right."""
