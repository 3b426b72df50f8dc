"""Every method side by side on one table of decisions."""
