# The workflow itself is in workflow/, in Snakemake's standard layout.
include: "workflow/Snakefile"
