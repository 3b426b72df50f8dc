# A study's report, and the tables and figures that go with it.


rule summarise_study:
    """Intervals for every method and group."""
    input:
        cases=shared(rules.read_cases),
        stakes=shared(rules.value_cases),
        scores=all_shards(rules.score_splits),
        trials=all_shards(rules.try_methods),
    output:
        summary="results/studies/{study}/summary.csv",
        csv="results/studies/{study}/intervals.csv",
        kept="results/work/main/studies/{study}/summary.pkl",
    log:
        "logs/studies/{study}/summarise_study.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_inputs(8),
        runtime=minutes_for_inputs(0.1),
    params:
        settings=settings("summarise_study"),
        code=code("summarise_study"),
    script:
        "../scripts/summarise_study.py"


rule sweep_frontier:
    """NWP, the best rule and the plain cut-off over their settings."""
    input:
        cases=shared(rules.read_cases),
        stakes=shared(rules.value_cases),
        scores=all_shards(rules.score_splits),
        trials=all_shards(rules.try_methods),
    output:
        csv="results/studies/{study}/frontier.csv",
        kept="results/work/main/studies/{study}/frontier.pkl",
    log:
        "logs/studies/{study}/sweep_frontier.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_inputs(5),
        runtime=minutes_for_inputs(0.5),
    params:
        settings=settings("sweep_frontier"),
        code=code("sweep_frontier"),
    script:
        "../scripts/sweep_frontier.py"


rule price_limits:
    """What each limit costs, and what it comes to on the test rows."""
    input:
        cases=shared(rules.read_cases),
        stakes=shared(rules.value_cases),
        scores=all_shards(rules.score_splits),
    output:
        csv="results/studies/{study}/limits.csv",
        kept="results/work/main/studies/{study}/limits.pkl",
    log:
        "logs/studies/{study}/price_limits.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_inputs(5),
        runtime=minutes_for_inputs(0.5),
    params:
        settings=settings("price_limits"),
        code=code("price_limits"),
    script:
        "../scripts/price_limits.py"


rule simulate_study:
    """The lending simulation on the study's own people."""
    input:
        cases=shared(rules.read_cases),
        stakes=shared(rules.value_cases),
        scores=all_shards(rules.score_splits),
        trials=all_shards(rules.try_methods),
    output:
        csv="results/studies/{study}/simulation.csv",
        kept="results/work/main/studies/{study}/simulation.pkl",
    log:
        "logs/studies/{study}/simulate_study.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_inputs(5),
        runtime=minutes_for_inputs(0.1),
    params:
        settings=settings("simulate_study"),
        code=code("simulate_study"),
    script:
        "../scripts/simulate_study.py"


# Each file's name, the module that draws it, and the table that it needs besides the summary.
STUDY_FIGURES = {
    "gains": ("nashfair.report.gains", []),
    "frontier": ("nashfair.report.frontier", rules.sweep_frontier.output.kept),
    "nwp_sweep": ("nashfair.report.nwp_sweep", rules.sweep_frontier.output.kept),
    "outlook": ("nashfair.report.outlook", rules.simulate_study.output.kept),
}


rule plot_study:
    """A figure of the report, drawn wide and narrow."""
    input:
        summary=rules.summarise_study.output.kept,
        table=lambda w: expand(STUDY_FIGURES[w.figure][1], study=w.study),
    output:
        "results/studies/{study}/{figure}.svg",
        "results/work/main/studies/{study}/{figure}.narrow.svg",
    log:
        "logs/studies/{study}/plot_{figure}.log",
    wildcard_constraints:
        figure=one_of(STUDY_FIGURES),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        module=lambda w: STUDY_FIGURES[w.figure][0],
        code=lambda w: fingerprint("plot_study", STUDY_FIGURES[w.figure][0]),
    script:
        "../scripts/plot_study.py"


rule write_report:
    """The study on one page. Building it builds the study's other files."""
    input:
        unpack(report_parts),
        metrics=rules.tabulate_metrics.output,
        summary=rules.summarise_study.output.kept,
    output:
        report(
            "results/studies/{study}/report.html",
            caption="../report/study.rst",
            category="Studies",
            labels={"study": "{study}"},
        ),
    log:
        "logs/studies/{study}/write_report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=settings("write_report"),
        idle_variants=lambda w: PLAN.idle_variants(w.study),
        obsolete=absent_parts,
        code=code("write_report", "nashfair.report.templates", "nashfair.display.templates"),
    script:
        "../scripts/write_report.py"


rule studies:
    """Every study's report, without the replication."""
    input:
        expand(rules.write_report.output, study=PLAN.studies),
