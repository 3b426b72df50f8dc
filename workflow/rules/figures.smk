# Each figure, the tables that it draws, and the page that shows them.

# A figure's module in nashfair.paper.figures, and its tables under results/.
DRAWINGS = {
    **{f"figure{k}": ("published", [f"tables/figure{k}"]) for k in (1, 2, 3, 4)},
    "sensitivity": ("evidence", ["work/main/bearing"]),
    "tradeoff": ("evidence", ["tables/tradeoff"]),
    "bargaining": ("bargaining", ["tables/bargaining_choice", "tables/bargaining_loans"]),
    "fico": ("fico", ["tables/fico_curves", "tables/fico"]),
}


use rule tabulate_simulation as tabulate_tradeoff with:
    input:
        paper=shard_files(rules.sweep_tradeoff),
    wildcard_constraints:
        figure="tradeoff",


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
for figure, (module_name, tables) in DRAWINGS.items():

    rule:
        name:
            figure
        input:
            expand("results/{table}.csv", table=tables),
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
            figure=figure,
            module=f"nashfair.paper.figures.{module_name}",
            code=code("plot_figure", f"nashfair.paper.figures.{module_name}"),
        script:
            "../scripts/plot_figure.py"


rule write_index:
    """The replication on one page."""
    input:
        tables=expand(
            "results/tables/{table}.csv",
            table=["claims", "controls", "simulation", "tradeoff"],
        ),
        bearing=rules.judge_variants.output.bearing,
        figure4=rules.tabulate_recidivism.output if "figure4" in FIGURES else [],
        bargaining=rules.tabulate_bargaining.output,
        policies=rules.compare_policies.output if POLICIES else [],
        figures=[file for figure in FIGURES for file in getattr(rules, figure).output],
        comparators=shared_file(rules.fit_comparators),
        trials=evidence_of([CLAIMS]).get("trials_0", []),
        captions=[str(WORKFLOW / "report" / f"{figure}.rst") for figure in FIGURES],
        data=expand("data/{file}", file=RAW_FILES if RECIDIVISM in PLAN.studies else RAW_FILES[:2]),
    output:
        report(
            "results/index.html",
            caption="../report/index.rst",
            category="Verdicts",
            labels={"file": "index.html"},
        ),
    log:
        "logs/write_index.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        config=lambda w: PLAN.replication,
        obsolete=absent_figures,
        code=code("write_index", "nashfair.paper.templates", "nashfair.display.templates"),
    script:
        "../scripts/write_index.py"
