# The workflow stands where the Snakemake workflow catalog looks for it.
include: "workflow/Snakefile"
