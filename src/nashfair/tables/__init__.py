"""Getting tables in and out: downloads, users' files and result files."""
