"""Self-contained HTML pages, whose sentences about results are made from the tables."""
