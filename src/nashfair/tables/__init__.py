"""Users' files in, and CSV files out."""
