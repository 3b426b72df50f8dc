"""A study: its description, and all that is worked out from it."""
