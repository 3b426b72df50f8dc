"""What the Snakefile and its scripts share. The mathematics is in the nashfair library."""

import gc

# By default a quarter of a short job goes on searching freshly imported libraries for cycles.
gc.set_threshold(100_000)

#: Starts the message of an InputError in a log, so that the workflow can repeat it at the end.
ERROR_MARK = "Error: "
