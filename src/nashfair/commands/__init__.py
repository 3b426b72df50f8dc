"""What `nashfair report` and `nashfair decide` do."""
