# Verdicts on the paper's claims, with controls, variants, the trade-off and the page.


rule judge_claims:
    """A verdict on each claim."""
    input:
        unpack(lambda w: evidence_of([CLAIMS])),
    output:
        report(
            "results/tables/claims.csv",
            caption="../report/claims.rst",
            category="Verdicts",
            labels={"file": "claims.csv"},
        ),
    log:
        "logs/judge_claims.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        test_shares=test_shares([CLAIMS]),
        code=code("judge_claims"),
    script:
        "../scripts/judge_claims.py"


rule judge_variants:
    """The same under each variant."""
    input:
        unpack(lambda w: evidence_of(PLAN.variants.values())),
    output:
        "results/tables/sensitivity.csv",
    log:
        "logs/judge_variants.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        names=list(PLAN.variants),
        test_shares=test_shares(PLAN.variants.values()),
        code=code("judge_variants"),
    script:
        "../scripts/judge_variants.py"


rule compare_controls:
    """What each part of NWP causes."""
    input:
        unpack(lambda w: simulations(PLAN.controls.values())),
        main=all_shards(rules.simulate),
    output:
        "results/tables/controls.csv",
    log:
        "logs/compare_controls.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        names=list(PLAN.controls),
        code=code("compare_controls"),
    script:
        "../scripts/compare_controls.py"


rule sweep_tradeoff:
    """The simulation over a grid of w_inst and strength."""
    input:
        applicants=shared(rules.select_applicants),
        classifier=shared(rules.train_classifier),
        comparators=shared(rules.fit_comparators),
        population=shared(rules.sample_population),
    output:
        "results/work/{run}/tradeoff/{shard}.npz",
    log:
        "logs/{run}/sweep_tradeoff/{shard}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_replicates,
        runtime=minutes_for_replicates,
    params:
        settings=settings("sweep_tradeoff"),
        code=code("sweep_tradeoff"),
    script:
        "../scripts/sweep_tradeoff.py"


rule tabulate_tradeoff:
    """Where each policy stands after the last epoch."""
    input:
        all_shards(rules.sweep_tradeoff),
    output:
        "results/tables/tradeoff.csv",
    log:
        "logs/tabulate/tradeoff.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=settings("select_applicants"),
        code=code("tabulate_tradeoff"),
    script:
        "../scripts/tabulate_tradeoff.py"


rule write_index:
    """The replication on one page."""
    input:
        tables=expand(
            "results/tables/{table}.csv",
            table=["claims", "controls", "sensitivity", "simulation", "tradeoff"],
        ),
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
        config=lambda w: canonical(PLAN.replication),
        obsolete=absent_figures,
        code=code("write_index", "nashfair.paper.templates", "nashfair.display.templates"),
    script:
        "../scripts/write_index.py"
