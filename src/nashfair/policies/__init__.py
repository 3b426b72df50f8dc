"""Decision rules fitted on training rows: NWP and its comparators."""
