"""What the figures and pages of a study and of the paper have in common."""
