# ./run --with slurm snakemake --workflow-profile workflow/profiles/slurm all
# Submitted rules state their own memory and run time. Downloads, tables, figures and pages are
# local rules, so they run on the submit host. See "On SLURM" in docs/running.md.
executor: slurm
jobs: 100
local-cores: 2
latency-wait: 60
rerun-incomplete: true
show-failed-logs: true
