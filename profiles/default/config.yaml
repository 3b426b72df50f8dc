# Snakemake reads this unless another workflow profile is named.
# Its default scheduler starts a solver for each choice, which takes longer than many a job here.
scheduler: greedy
