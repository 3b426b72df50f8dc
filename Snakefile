from snakemake.utils import min_version

min_version("9.27")


# There is no `configfile`, since nashfair itself lays your config over config/config.yaml.


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/resources.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/simulation.smk"
include: "workflow/rules/own_policies.smk"
include: "workflow/rules/studies.smk"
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
