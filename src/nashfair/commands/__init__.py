"""What each of `nashfair`'s commands does."""
