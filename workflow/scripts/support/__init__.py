"""What the Snakefile and its scripts share. The mathematics is in the nashfair library."""
