import os

from snakemake.utils import min_version

min_version("9.27")


configfile: os.path.join(str(workflow.current_basedir), "config", "config.yaml")


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/resources.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/simulation.smk"
include: "workflow/rules/own_policies.smk"
include: "workflow/rules/studies.smk"
include: "workflow/rules/deciding.smk"
include: "workflow/rules/reports.smk"
include: "workflow/rules/what_if.smk"
include: "workflow/rules/bargaining.smk"
include: "workflow/rules/evidence.smk"
include: "workflow/rules/fico.smk"
include: "workflow/rules/figures.smk"


rule all:
    default_target: True
    input:
        expand("results/figures/{figure}.{format}", figure=FIGURES, format=["png", "pdf"]),
        rules.write_index.output,
        rules.studies.input,
