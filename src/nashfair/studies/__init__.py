"""Every method side by side on one table. Data goes one way: read, fit, judge, decide."""
