# Each figure, and the table that it draws.


DRAWN_BY = {
    "figure1": "nashfair.paper.figures.figure1",
    "figure2": "nashfair.paper.figures.figure2",
    "figure3": "nashfair.paper.figures.figure3",
    "figure4": "nashfair.paper.figures.figure4",
    "sensitivity": "nashfair.paper.figures.sensitivity",
    "tradeoff": "nashfair.paper.figures.tradeoff",
}


rule tabulate_simulation:
    """The numbers of Figures 1 to 3."""
    input:
        all_shards(rules.simulate),
    output:
        "results/tables/{figure}.csv",
    log:
        "logs/tabulate/{figure}.log",
    wildcard_constraints:
        figure="figure[123]",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=settings("select_applicants"),
        code=code("tabulate_simulation"),
    script:
        "../scripts/tabulate_simulation.py"


rule tabulate_recidivism:
    """The numbers of Figure 4."""
    input:
        metrics=f"results/studies/{RECIDIVISM}/metrics.csv",
    output:
        "results/tables/figure4.csv",
    log:
        "logs/tabulate/figure4.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=code("tabulate_recidivism"),
    script:
        "../scripts/tabulate_recidivism.py"


# A rule for each figure, so that its name is a target: `snakemake figure3`.
for figure, drawer in DRAWN_BY.items():

    rule:
        name:
            figure
        input:
            table=f"results/tables/{figure}.csv",
        output:
            report(
                f"results/figures/{figure}.png",
                caption=f"../report/{figure}.rst",
                category="Figures",
                labels={"figure": figure},
            ),
            f"results/figures/{figure}.pdf",
            f"results/work/main/figures/{figure}.svg",
            f"results/work/main/figures/{figure}.narrow.svg",
        log:
            f"logs/plot/{figure}.log",
        localrule: True
        conda:
            ENVIRONMENT
        params:
            module=drawer,
            code=code("plot_figure", drawer),
        script:
            "../scripts/plot_figure.py"
